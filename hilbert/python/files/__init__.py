"""Tables and saved results, in and out. The command line and `hilbert.save` and `hilbert.read` share them."""
