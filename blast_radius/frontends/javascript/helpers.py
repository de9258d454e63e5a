"""Recognises the helpers that compilers and bundlers write into their output.

They copy members by computed names and serve every module of a bundle, so to evaluate them would blur modules
together. Calls to them go to the rules for the global `__helpers__` instead. Their own code is still read.
"""

import re

from tree_sitter import Node

from blast_radius.frontends.javascript.syntax import Source, bare, parts

_NAMED = re.compile(
    r"(__(?:import(?:Star|Default)|exportStar|reExport|toESM|toCommonJS|publicField|spread(?:Values|Props|Array)"
    r"|objRest|rest|assign|extends|(?:classPrivateField|private)(?:Get|Set|Add|Method)|name)"
    r"|_(?:interop(?:Require(?:Default|Wildcard)|Namespace(?:Default)?|Default)|asyncToGenerator|defineProperty"
    r"|objectSpread|extends|toConsumableArray|slicedToArray))(?:\$?\d+)?"
)
_LONGEST_HELPER = 1200
_MEMBER = re.compile(r"\.\s*([A-Za-z_$][\w$]*)")
_CALLS_A_COMPUTED_MEMBER = re.compile(r"\]\s*\(")
# A function that uses any other member is not a helper, whatever its name.
_VOCABULARY = re.compile(
    r"__\w+|default|define\w+|create|keys|getOwn\w+|hasOwnProperty|propertyIsEnumerable|prototype|call|apply|bind"
    r"|forEach|get|set|has|add|length|freeze|construct|constructor|toStringTag|assign|indexOf|concat|slice|value"
    r"|enumerable|[gs]etPrototypeOf"
)
_REQUEST_SCHEMA = re.compile(rb"""\{\s*method:\s*[\w$.]+\(["'`](\w+/[\w/]+)["'`]\)""")
_REQUIRE_SHIM = re.compile(
    rb"""function\((?!require)[\w$]+\)\{if\(typeofrequire(?:<"u"|!=="undefined")\)returnrequire\.apply\(this,arguments\);"""
    rb"""throw(?:new)?Error\('[\w"]*'\+[\w$]+\+'[\w"]*'\);?\}"""
)
_LONGEST_SHIM = 300
FUNCTIONS = frozenset({"arrow_function", "function_expression", "function_declaration"})


def helper_name(name: str, definition: Node, source: Source) -> str | None:
    """The name of the helper that a declaration defines, also where a minifier has renamed one for interop."""
    named = _NAMED.fullmatch(name)
    if definition.end_byte - definition.start_byte > _LONGEST_HELPER or not (named or definition.type in FUNCTIONS):
        return None
    if not named and source.data.find(b"__esModule", definition.start_byte, definition.end_byte) < 0:
        return None
    code = _without_comments(definition, source)
    if _CALLS_A_COMPUTED_MEMBER.search(code) or not all(map(_VOCABULARY.fullmatch, _MEMBER.findall(code))):
        return None
    return named[1] if named else "__importStar" if "require(" not in code and "exports" not in code else None


def _without_comments(node: Node, source: Source) -> str:
    """Bundlers keep the comments of their helpers, and prose can look like the use of a member."""
    tokens: list[str] = []
    pending = [node]
    while pending:
        each = pending.pop()
        if each.child_count:
            pending += reversed(each.children)
        elif each.type != "comment":
            tokens.append(source.raw(each) + " " * (each.type == "property_identifier"))
    return "".join(tokens)


def is_require_shim(function: Node, source: Source) -> bool:
    """A function that only hands its arguments to `require`, which read by itself would import anything."""
    if function.type != "function_expression" or function.end_byte - function.start_byte > _LONGEST_SHIM:
        return False
    return bool(_REQUIRE_SHIM.fullmatch(b"".join(source.data[function.start_byte : function.end_byte].split())))


def is_downleveled_async(arguments: list[Node]) -> bool:
    """`helper(this, ..., function* () {...})`, where each `yield` was an `await`."""
    if len(arguments) < 3 or arguments[-1].type != "generator_function":
        return False
    return arguments[0].type in ("this", "null", "undefined", "unary_expression")


def request_method(arguments: list[Node], source: Source) -> str | None:
    """The name in `schema({method: literal("tools/call"), ...})`, which is all that matters of a request's schema."""
    if len(arguments) != 1 or arguments[0].type != "object":
        return None
    found = _REQUEST_SCHEMA.match(source.data, arguments[0].start_byte, arguments[0].end_byte)
    return found[1].decode() if found else None


def is_export_table(arguments: list[Node]) -> bool:
    """`helper(exports, {name: () => variable, ...})`."""
    if len(arguments) != 2 or arguments[0].type != "identifier" or arguments[1].type != "object":
        return False
    getters = [pair.child_by_field_name("value") for pair in parts(arguments[1])]
    return bool(getters) and all(getter is not None and _only_gives_a_variable(getter) for getter in getters)


def _only_gives_a_variable(function: Node) -> bool:
    parameters, body = function.child_by_field_name("parameters"), function.child_by_field_name("body")
    if parameters is None or body is None or parameters.named_child_count:
        return False
    if body.type == "statement_block" and [line.type for line in parts(body)] == ["return_statement"]:
        body = next(iter(parts(parts(body)[0])), body)
    return bare(body).type in ("identifier", "member_expression")
