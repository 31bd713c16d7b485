from collections.abc import Callable
from typing import ParamSpec, Protocol, TypeVar

_Parameters = ParamSpec("_Parameters")
_Value_co = TypeVar("_Value_co", covariant=True)
_Value = TypeVar("_Value")

class Function(Protocol[_Parameters, _Value_co]):
    __name__: str
    def __call__(self, *args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Value_co: ...
    def explain(self, *args: _Parameters.args, **kwargs: _Parameters.kwargs) -> str: ...

def definition(function: Callable[_Parameters, _Value]) -> Function[_Parameters, _Value]: ...
