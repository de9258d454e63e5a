"""Lowers lists, pipelines and compound commands."""

from collections.abc import Sequence

from tree_sitter import Node

from blast_radius import ir
from blast_radius.frontends.shell.commands import REDIRECTS, Commands, Streams, function_of
from blast_radius.frontends.shell.runtime import Statements, operation, perhaps
from blast_radius.frontends.shell.syntax import Script
from blast_radius.frontends.shell.variables import ARGUMENTS, FOLDER, OUTPUT, Outcome, Variables
from blast_radius.frontends.shell.words import Word

_SEQUENCES = ("program", "compound_statement", "do_group", "variable_assignments")
Arm = tuple[ir.Expression | None, tuple[ir.Statement, ...]]


def lower_script(script: Script) -> Statements:
    variables = Variables()
    body = _Lowering(script, variables, {}).statement(script.root, Streams())
    variables.finish()
    return [
        ir.Set(ir.Name(ARGUMENTS), ir.Record((ir.Spread(ir.Opaque(), 1),))),
        ir.Set(ir.Name(FOLDER), ir.Name("<first folder>", tracked=False, shared=True)),
        *body,
    ]


class _Lowering(Commands):
    def substitute(self, script: Script, nodes: Sequence[Node]) -> ir.Expression:
        inner = _Lowering(script, self.variables, self.functions)
        inner.in_subshell = True
        body: Statements = []
        with self.variables.subshell(body):
            if len(nodes) == 1 and nodes[0].type == "file_redirect":
                opened, streams, _ = inner.redirect(nodes, Streams())
                return ir.Block(tuple(opened), streams.input or ir.Opaque())
            body += inner.sequence(nodes, Streams(captured=True))
        return self._output_of(body)

    def run_text(self, text: bytes, offset: int, streams: Streams) -> Statements:
        script = self.script.inner(text, offset)
        return _Lowering(script, self.variables, self.functions).statement(script.root, streams)

    def _output_of(self, body: Statements) -> ir.Block:
        output, printed = ir.Name(OUTPUT), ir.Name("<printed>")
        outer = ir.Name(f"<outer {next(self.variables.serials)}>")
        before = (ir.Set(outer, output), ir.Set(output, ir.Const("")))
        return ir.Block((*before, *body, ir.Set(printed, output), ir.Set(output, outer)), printed)

    def sequence(self, nodes: Sequence[Node], streams: Streams) -> Statements:
        return [lowered for node in nodes if node.is_named for lowered in self.statement(node, streams)]

    def statement(self, node: Node, streams: Streams, redirects: Sequence[Node] = ()) -> Statements:
        """The grammar hangs the redirections of a list's or pipeline's last command on the whole of it."""
        if node.type == "redirected_statement":
            return self._redirected(node, streams, redirects)
        if node.type == "list":
            return self._list(node, streams, redirects)
        if node.type == "pipeline":
            return self._pipeline(node, streams, redirects)
        if node.type == "negated_command":
            return self.statement(node.named_children[-1], streams, redirects)
        body, streams, words = self.redirect(redirects, streams)
        return body + self._single(node, streams, words)

    def _single(self, node: Node, streams: Streams, later: list[Word]) -> Statements:
        if node.type == "comment":
            return []
        self.script.limits.commands.spend()
        match node.type:
            case "command":
                return self.command(node, streams, later)
            case "variable_assignment":
                return [self.assignment(node)]
            case "declaration_command" | "unset_command":
                return self.declaration(node, streams)
            case "subshell":
                return self._apart(node.children, streams)
            case "if_statement":
                return self._if(node, streams)
            case "case_statement":
                return self._case(node, streams)
            case "for_statement" | "c_style_for_statement" | "while_statement":
                return self._loop(node, streams)
            case "function_definition":
                return [self._function(node)]
            case kind if kind in _SEQUENCES and not (node.children and node.children[0].type == "(("):
                return self.sequence(node.children, streams)
            case kind if kind in REDIRECTS:
                return self.redirect([node], streams)[0]
        return [self._expansions_in(node.start_byte, node.end_byte)]

    def _expansions_in(self, start: int, end: int) -> ir.Set:
        """For a test, a pattern or arithmetic, whose value is not followed."""
        return ir.Set(None, ir.Opaque(tuple(word.value for word in self.reader(start, end).words())))

    def _redirected(self, node: Node, streams: Streams, outer: Sequence[Node]) -> Statements:
        command = node.child_by_field_name("body")
        redirects = [*(child for child in node.children if child.type in REDIRECTS), *outer]
        # It also puts what follows `<<END` on its line inside that redirection.
        documents = [each for each in redirects if each.type == "heredoc_redirect"]
        piped = [child for each in documents for child in each.children if child.type == "pipeline"]
        following = [child for each in documents for child in each.children_by_field_name("right")]
        own = streams._replace(captured=True) if piped else streams
        body = self.statement(command, own, redirects) if command else self.redirect(redirects, own)[0]
        if piped:
            held = ir.Name(f"<pipe {node.start_byte}>")
            body = [ir.Set(held, self._output_of(body)), *self.sequence(piped, streams._replace(input=held))]
        with self.variables.arm():
            return [*body, perhaps(self.sequence(following, streams))] if following else body

    def _list(self, node: Node, streams: Streams, redirects: Sequence[Node]) -> Statements:
        links: list[tuple[str, Node]] = []
        while node.type == "list":
            first, sign, last = [child for child in node.children if child.type != "comment"]
            links.append((sign.type, last))
            node = first
        links.reverse()
        body = self.statement(node, streams)
        # What follows `cd x &&` runs in x, so each `&&` opens an arm that lasts until the next `||`.
        runs: list[list[Node]] = [[]]
        for operator, command in links:
            if operator == "||":
                runs.append([])
            runs[-1].append(command)
        for run in filter(None, runs):
            arm: Statements = []
            with self.variables.arm():
                for command in run:
                    arm += self.statement(command, streams, redirects if command is links[-1][1] else ())
            # A substitution whose first step failed gives nothing that the script goes on to use.
            body += arm if self.in_subshell and run is runs[0] and _is_move(self.script, node) else [perhaps(arm)]
        return body

    def _pipeline(self, node: Node, streams: Streams, redirects: Sequence[Node]) -> Statements:
        *earlier, last = [child for child in node.named_children if child.type != "comment"]
        body: Statements = []
        for stage in earlier:
            held = ir.Name(f"<pipe {stage.start_byte}>")
            body.append(ir.Set(held, self._output_of(self._apart([stage], streams._replace(captured=True)))))
            streams = streams._replace(input=held)
        return body + self.statement(last, streams, redirects)

    def _apart(self, nodes: Sequence[Node], streams: Streams) -> Statements:
        body: Statements = []
        outer, self.in_subshell = self.in_subshell, True
        with self.variables.subshell(body):
            body += self.sequence(nodes, streams)
        self.in_subshell = outer
        return body

    def _if(self, node: Node, streams: Streams) -> Statements:
        clauses = [child for child in node.children if child.type in ("elif_clause", "else_clause")]
        tests: Statements = []
        arms: list[Arm] = []
        outcomes: list[Outcome] = []
        for clause in (node, *clauses):
            parts = [child for child in clause.children if child.type not in ("elif_clause", "else_clause")]
            then = next((index for index, child in enumerate(parts) if child.type == "then"), 0)
            condition = self.sequence(parts[:then], streams._replace(captured=False))
            tests += condition if clause is node else [perhaps(condition)]
            with self.variables.arm(outcomes):
                arms.append((ir.Opaque() if then else None, tuple(self.sequence(parts[then:], streams))))
        return [*tests, self._one_of(arms, outcomes)]

    def _case(self, node: Node, streams: Streams) -> Statements:
        body: Statements = [ir.Set(None, word.value) for word in self.words(node.children_by_field_name("value"))]
        arms: list[Arm] = []
        outcomes: list[Outcome] = []
        items = [child for child in node.children if child.type == "case_item"]
        falls_through = any(item.child_by_field_name("fallthrough") for item in items)
        for item in items:
            end = next(index for index, child in enumerate(item.children) if child.type == ")")
            patterns = item.children_by_field_name("value")
            body.append(self._expansions_in(item.start_byte, item.children[end].start_byte))
            is_default = item is items[-1] and any(self.script.text(pattern) == "*" for pattern in patterns)
            with self.variables.arm(outcomes):
                arms.append((None if is_default else ir.Opaque(), tuple(self.sequence(item.children[end:], streams))))
        if falls_through:
            return [*body, *(perhaps(list(statements)) for _, statements in arms)]
        return [*body, self._one_of(arms, outcomes)] if arms else body

    def _one_of(self, arms: list[Arm], outcomes: list[Outcome]) -> ir.Branch:
        if arms[-1][0] is None:
            self.variables.after_one_of(outcomes)
        return ir.Branch(tuple(arms))

    def _loop(self, node: Node, streams: Streams) -> Statements:
        variables, line, element = self.variables, self.line(node), ir.Name(f"<element {node.start_byte}>")
        before: Statements = []
        body: Statements = []
        over: ir.Expression | None = None
        start, outer = len(variables.scope.written), self.in_loop
        group = node.children_by_field_name("body")
        if variable := node.child_by_field_name("variable"):
            listed = self.expanded(self.words(node.children_by_field_name("value")), line)
            over = operation("words", line, *listed or [ir.Name(ARGUMENTS)])
            body.append(variables.write(self.script.text(variable), element))
        elif node.type == "c_style_for_statement":
            counters = [child for child in node.children_by_field_name("initializer") if child.children]
            names = [self.script.text(counter.children[0]) for counter in counters]
            before += [variables.write(name, operation("number", line)) for name in names]
            before.append(self._expansions_in(node.start_byte, group[0].start_byte))
        self.in_loop = True
        if node.type == "while_statement":
            body += self.sequence(node.children_by_field_name("condition"), streams._replace(captured=False))
        with variables.arm():
            body += self.sequence(group, streams)
        self.in_loop = outer
        carried = tuple(sorted({*variables.scope.written[start:], OUTPUT}))
        return [*before, ir.Loop(element if over else None, over, tuple(body), line, carried)]

    def _function(self, node: Node) -> ir.Set:
        name = self.script.text(node.children_by_field_name("name")[0])
        inner = _Lowering(self.script, self.variables, self.functions)
        redirects = [child for child in node.children if child.type in REDIRECTS]
        with self.variables.function() as scope:
            body = inner.statement(node.children_by_field_name("body")[0], Streams(captured=True), redirects)
        self.functions[name] = scope
        return self.variables.write(f"{name}()", function_of(name, self.line(node), body))


def _is_move(script: Script, node: Node) -> bool:
    command = node.child_by_field_name("body") or node
    name = command.child_by_field_name("name")
    return name is not None and script.text(name) in ("cd", "pushd")
