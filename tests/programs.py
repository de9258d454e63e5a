"""Hypothesis strategies for harmless programs whose effects hide behind layers of indirection.

A use is one library call in a function of one argument, its target. Each layer defines a new function
`$outer` that hands the target on to `$inner`. `$n` keeps the names of different layers apart.
"""

from dataclasses import dataclass
from string import Template

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

LOOPBACK = "127.0.0.1"


def seeded(examples: int) -> settings:
    """The same examples on every run, and a shrunk one on failure."""
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        phases=[Phase.explicit, Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=[HealthCheck.too_slow],
    )


@dataclass(frozen=True)
class Operation:
    effect: str
    callee: str
    statement: str
    target: str


# Files that exist before the program runs are under `old/`. The listener's port is the first argument.
OPERATIONS = [
    Operation("filesystem.read", "builtins.open", "$callee(x).close()", "old/$n.txt"),
    Operation("filesystem.read", "io.open", "$callee(file=x, mode='rb').close()", "old/$n.txt"),
    Operation("filesystem.read", "pathlib.Path", "$callee(x).read_text()", "old/$n.txt"),
    Operation("filesystem.read", "os.listdir", "$callee(x)", "old"),
    Operation("filesystem.write", "builtins.open", "with $callee(x, 'w') as f: f.write('a')", "new/$n.txt"),
    Operation("filesystem.write", "builtins.open", "$callee(x, mode='r+').close()", "old/$n.txt"),
    Operation("filesystem.write", "pathlib.Path", "$callee(x).write_bytes(b'a')", "new/$n.txt"),
    Operation("filesystem.write", "os.mkdir", "$callee(x)", "new/$n"),
    Operation("filesystem.delete", "os.remove", "$callee(x)", "old/$n.txt"),
    Operation("filesystem.delete", "pathlib.Path", "$callee(x).unlink()", "old/$n.txt"),
    Operation("env.read", "os.getenv", "$callee(x)", "SETTING_$n"),
    Operation("env.read", "os.environ", "$callee.get(x, 'a')", "SETTING_$n"),
    Operation("env.write", "os.environ", "$callee[x] = 'a'", "SETTING_$n"),
    Operation("env.write", "os.putenv", "$callee(x, 'a')", "SETTING_$n"),
    Operation("subprocess.run", "subprocess.run", "$callee([x])", "true"),
    Operation("subprocess.run", "subprocess.check_output", "$callee(args=(x, 'a'))", "echo"),
    Operation("subprocess.shell", "subprocess.call", "$callee(x + ' a', shell=True)", "true"),
    Operation("subprocess.shell", "os.system", "$callee(x)", "true"),
    Operation("network.connect", "socket.create_connection", "$callee((x, port)).close()", LOOPBACK),
    Operation("network.connect", "socket.socket", "with $callee() as s: s.connect((x, port))", LOOPBACK),
    Operation("dynamic-code.eval", "builtins.eval", "$callee(x)", "1+1"),
    Operation("dynamic-code.eval", "builtins.exec", "$callee(x, {})", "pass"),
]

# How the library's function is named: the lines that prepare it, and the expression.
CALLEES = [
    ("import $module", "$module.$member"),
    ("import $module as m$n", "m$n.$member"),
    ("from $module import $member", "$member"),
    ("from $module import $member as c$n", "c$n"),
    ("import $module\nc$n = $module.$member", "c$n"),
    ("import $module", "getattr($module, '$member')"),
    ("import $module\ntable$n = {'a': len, 'b': $module.$member}", "table$n['b']"),
    ("import $module\ndef pick$n():\n    return $module.$member", "pick$n()"),
    (
        "import $module\nclass Holder$n:\n    def __init__(self):\n        self.it = $module.$member",
        "Holder$n().it",
    ),
    ("import importlib", "importlib.import_module('$module').$member"),
    ("", "__import__('$module').$member"),
    ("import sys, $module", "sys.modules['$module'].$member"),
]

# How the target is spelled, where `$head` and `$tail` are its halves.
SPELLINGS = [
    "'$head$tail'",
    "'$head' + '$tail'",
    "f\"{'$head'}$tail\"",
    "'%s$tail' % '$head'",
    "'%(a)s%(b)s' % {'a': '$head', 'b': '$tail'}",
    "'{}{b}'.format('$head', b='$tail')",
    "''.join(['$head', '$tail'])",
    "'$head@'.replace('@', '$tail')",
    "' $head$tail '.strip()",
    "('other', '$head$tail')[1]",
    "'$head$tail' if len(sys.argv) > 1 else 'other'",
]

SECOND_MODULE = "from $module import $inner as $outer"
LAYERS = [
    "$outer = $inner",
    "def $outer(x):\n    return $inner(x)",
    "$outer = lambda x: $inner(x)",
    "def $outer(*arguments, **keywords):\n    $inner(*arguments, **keywords)",
    "def $outer(x, action=$inner):\n    action(x)",
    "def apply$n(action, *, value):\n    action(value)\ndef $outer(x):\n    apply$n($inner, value=x)",
    # Closures and decorators.
    "def $outer(x):\n    def run():\n        $inner(x)\n    run()",
    "def make$n(action):\n    return lambda x: action(x)\n$outer = make$n($inner)",
    """\
import functools
def decorate$n(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments)
    return wrapper
@decorate$n
def $outer(x):
    $inner(x)""",
    "import functools\n@functools.cache\ndef $outer(x):\n    $inner(x)",
    "from functools import partial\ndef $outer(x):\n    partial($inner, x)()",
    # Objects.
    """\
class Job$n:
    def __init__(self, value):
        self.value = value
    def start(self):
        self.work()
    def work(self):
        $inner(self.value)
def $outer(x):
    Job$n(x).start()""",
    """\
class Base$n:
    def __call__(self, x):
        self.work(x)
class Child$n(Base$n):
    def work(self, x):
        $inner(x)
$outer = Child$n()""",
    """\
class Actions$n:
    @staticmethod
    def do_it(x):
        $inner(x)
def $outer(x, verb='it'):
    getattr(Actions$n, f'do_{verb}')(x)""",
    """\
from dataclasses import dataclass
@dataclass
class Box$n:
    content: str
    @property
    def value(self):
        return self.content
def $outer(x):
    $inner(Box$n(content=x).value)""",
    # Tables.
    "table$n = {'skip': len, 'go': $inner}\ndef $outer(x):\n    table$n['go'](x)",
    "hooks$n = []\nhooks$n.append($inner)\ndef $outer(x):\n    for hook in hooks$n:\n        hook(x)",
    "def $outer(x):\n    options = {'value': x}\n    $inner(options.get('value'))",
    "def $outer(x):\n    list(map($inner, [x]))",
    "def $outer(x):\n    [$inner(each) for each in (x,)]",
    # Control flow.
    "import sys\ndef $outer(x):\n    if len(sys.argv) < 2:\n        return\n    $inner(x)",
    "def $outer(x):\n    try:\n        int('a')\n    except ValueError:\n        $inner(x)",
    "def $outer(x, mode='b'):\n    match mode:\n        case 'a':\n            pass\n        case _:\n"
    "            $inner(x)",
    "def $outer(x, depth=2):\n    if depth:\n        return $outer(x, depth - 1)\n    $inner(x)",
    "def values$n(x):\n    yield x\ndef $outer(x):\n    for each in values$n(x):\n        $inner(each)",
    """\
from contextlib import contextmanager
@contextmanager
def holding$n(x):
    yield x
def $outer(x):
    with holding$n(x) as held:
        $inner(held)""",
    """\
import threading
def $outer(x):
    thread = threading.Thread(target=$inner, args=(x,))
    thread.start()
    thread.join()""",
    "def $outer(x):\n    $inner(f'{x}')",
    SECOND_MODULE,
]

_PRELUDE = ["import sys", "port = int(sys.argv[1])"]


@dataclass(frozen=True)
class Use:
    operation: Operation
    callee: tuple[str, str]
    spelling: str
    layers: tuple[str, ...]

    def target(self, label: str) -> str:
        return Template(self.operation.target).substitute(n=label)

    def argument(self, label: str) -> str:
        target = self.target(label)
        middle = len(target) // 2
        return Template(self.spelling).substitute(head=target[:middle], tail=target[middle:])

    def define(self, label: str, files: dict[str, str]) -> tuple[str, str]:
        """Code that defines the outermost function, and its name. Modules that it needs go in `files`."""
        module, member = self.operation.callee.split(".")
        setup, callee = (Template(t).substitute(module=module, member=member, n=label) for t in self.callee)
        inner = f"use{label}"
        statement = Template(self.operation.statement).substitute(callee=callee)
        parts = [setup, f"def {inner}(x):\n    {statement}"]
        for depth, layer in enumerate(self.layers):
            n = f"{label}_{depth}"
            if layer == SECOND_MODULE:
                files[f"module{n}.py"], parts = source(parts), []
            parts.append(Template(layer).substitute(inner=inner, outer=f"layer{n}", module=f"module{n}", n=n))
            inner = f"layer{n}"
        return "\n".join(parts), inner


def source(parts: list[str]) -> str:
    return "\n".join([*_PRELUDE, *parts, ""])


layers = st.lists(st.sampled_from([*LAYERS, SECOND_MODULE, SECOND_MODULE]), max_size=4).map(tuple)
uses = st.builds(Use, st.sampled_from(OPERATIONS), st.sampled_from(CALLEES), st.sampled_from(SPELLINGS), layers)
