import ast
import graphlib

from helpers import ROOT


def test_the_interface_and_its_users_import_one_way():
    """Imports inside functions, and those for annotations, count too."""
    imports = {}
    for package in "interface", "files", "cli":
        for file in (ROOT / "hilbert" / package).glob("[a-z]*.py"):
            found = [node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.ImportFrom)]
            names = {
                name for node in found for alias in node.names for name in (node.module, f"{node.module}.{alias.name}")
            }
            imports[f"hilbert.{package}.{file.stem}"] = names
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("hilbert.interface.results") < order.index("hilbert.interface.library")
