"""`python -m blast_radius`: the gate, or one of the commands if the first argument names one."""

import os
import sys

if __name__ == "__main__":
    # `-m` puts the working folder first on the path. If that is the target, its `json.py` or `libcst/`
    # would be imported in place of ours. `os` and `sys` are built into the interpreter, and so are safe.
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(os.curdir)]

    from blast_radius.cli import gate, main

    sys.exit(main.main() if sys.argv[1:2] and sys.argv[1] in main.COMMANDS else gate.main())
