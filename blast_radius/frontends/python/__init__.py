"""The Python front end, on libcst."""

from blast_radius.frontends import FrontEnd
from blast_radius.frontends.python.modules import ModuleIndex
from blast_radius.frontends.python.parsing import lower_python

FRONT_END = FrontEnd(lower_python, ModuleIndex)
