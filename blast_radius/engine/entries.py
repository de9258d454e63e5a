"""Works out, from what was registered with an SDK, what a client can call and under which names."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace

from blast_radius import ir
from blast_radius.engine import classes, containers, handlers, members, text
from blast_radius.engine.facts import Compared, Registration
from blast_radius.engine.frames import START_UP, Frame, reachable
from blast_radius.engine.heap import Func, Obj
from blast_radius.engine.machine import Machine
from blast_radius.engine.values import NONE, OTHER_NAME, UNKNOWN, Api, Atom, Bound, Input, Text, Values, present
from blast_radius.engine.widening import unique
from blast_radius.model.inventory import EntryKind

_HINTS = {
    "readOnlyHint": "read_only_hint",
    "destructiveHint": "destructive_hint",
    "idempotentHint": "idempotent_hint",
    "openWorldHint": "open_world_hint",
}
_DEEPEST_MOUNT = 8
_STEPS_OF_A_PIONEER = 1500


@dataclass(frozen=True)
class Entry:
    """One handler under one name."""

    kind: EntryKind
    name: str
    path: str
    line: int
    description: str = ""
    annotations: dict[str, bool] = field(default_factory=dict)
    listed: bool = True
    root: Frame | None = None
    """None if its handler is not in the target, as with a proxy's tools."""
    code: tuple[ir.Function, ...] = ()


def _names(values: Values) -> list[str]:
    parts = [atom.parts if type(atom) is Text else (atom,) for atom in present(values)]
    return list(dict.fromkeys("".join([p if type(p) is str else "*" for p in each]) for each in parts))


def _plainest(names: list[str]) -> list[str]:
    """With an optional prefix or suffix from a setting, one tool has several names. Keep the default one."""
    exact = {name for name in names if "*" not in name}
    exact |= {""} if exact else set()
    return [name for name in names if name.strip("*_-.") == name or name.strip("*_-.") not in exact]


class Entries:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._numbers: dict[Hashable, int] = {}
        self._observer = Frame(machine, "", START_UP, lambda _: NONE)
        """Goes stale when something that was read to name the tools grows."""
        self._registrations: list[Registration] = []
        self._hints: dict[Values, dict[str, bool]] = {}
        self.found: list[Entry] = []
        self.helpers: list[Frame] = []
        """Runs that serve no one tool: listing them, and a call with a name that none has."""

    def update(self, registrations: list[Registration]) -> bool:
        """Run the handler of every registration. Returns false if nothing that they depend on has changed."""
        if registrations == self._registrations and not self._observer.stale:
            return False
        self._registrations, self._observer.stale = registrations, False
        self.found, self.helpers, self._hints = [], [], {}
        mounts = [each for each in registrations if each.kind == "mount"]
        for registration in registrations:
            if registration.kind == "dispatch":
                entries = list(self._dispatched(registration, registrations))
            elif registration.kind in ("tool", "resource", "prompt", "route"):
                entries = list(self._direct(registration, registration.kind))
            else:
                continue
            for server in present(registration.role("server")) or NONE:
                for entry in entries:
                    names = self._mounted(server, entry.kind, entry.name, mounts, 0)
                    self.found += [replace(entry, name=name) for name in dict.fromkeys(names)]
        if any(
            self._machine.economy.is_dear(entry.path) for entry in self.found
        ):  # A nameless twin is only what widening left of a real tool.
            named = {(entry.path, entry.line) for entry in self.found if entry.name != "*"}
            self.found = [entry for entry in self.found if entry.name != "*" or (entry.path, entry.line) not in named]
        return True

    def _mounted(self, server: Atom, kind: str, name: str, mounts: list[Registration], depth: int) -> list[str]:
        names: list[str] = []
        for mount in mounts if depth < _DEEPEST_MOUNT and kind != "route" else ():
            if server is None or server not in mount.role("child"):
                continue
            renamed = containers.get_item(self._observer, present(mount.role("renames")), (name,), members.NOWHERE)
            prefixed = [_with_prefix(kind, prefix, name) for prefix in _names(mount.role("name")) or [""]]
            for parent in present(mount.role("server")):
                for each in _names(renamed) or prefixed:
                    names += self._mounted(parent, kind, each, mounts, depth + 1) if parent is not server else []
        return names or [name]

    def _start(self, key: Hashable, path: str, for_tool: bool, body: Callable[[Frame], Values]) -> Frame:
        number = self._numbers.setdefault(key, len(self._numbers) + 1) if for_tool else START_UP
        frame = self._machine.driver(("entry", key), path, number, body)
        is_new, steps = not frame.is_root, self._machine.steps
        self._machine.start(frame)
        # What tools share, such as a lazy client, should settle before they have all read it half-built.
        # A tool that takes many steps is likely to be the first that needs it.
        if is_new and (number & (number - 1) == 0 or self._machine.steps - steps > _STEPS_OF_A_PIONEER):
            self._machine.settle()
        return frame

    def _get(self, values: Values, name: str) -> Values:
        """A field of a description, which is the SDK's own object or a plain mapping."""
        found: list[Atom] = []
        for atom in values:
            if type(atom) is Api:
                found += atom.recall(name)
            elif type(atom) is not str:
                found += members.get(self._observer, (atom,), name, members.NOWHERE)
        return present(unique(found))

    def _details(self, description: Values, annotations: Values) -> tuple[str, dict[str, bool]]:
        if annotations not in self._hints:
            hints = {h: self._get(annotations, h) or self._get(annotations, alias) for h, alias in _HINTS.items()}
            self._hints[annotations] = {h: v[0] for h, v in hints.items() if len(v) == 1 and isinstance(v[0], bool)}
        return next((name for name in _names(description) if name != "*"), "").strip(), self._hints[annotations]

    def _handlers(self, values: Values, kind: str) -> Iterator[tuple[Atom, Values]]:
        """Each handler, with the objects that describe it."""
        observer = self._observer
        for atom in present(values):
            if containers.is_record(atom):
                inner = containers.values_of(observer, (atom,), members.NOWHERE)
                yield from self._handlers(tuple([a for a in inner if not containers.is_record(a)]), kind)
            elif type(atom) is Api and atom.recall("handler"):
                yield from ((handler, (atom,)) for handler in present(atom.recall("handler")) or UNKNOWN)
            elif type(atom) is Obj and atom.kind == "instance":
                yield from self._handlers_of_instance(atom, kind)
            else:
                yield atom, self._declared(atom, kind)

    def _declared(self, function: Atom, kind: str) -> Values:
        """What a free-standing decorator said of a function."""
        if type(function) is not Func and type(function) is not Bound:
            return ()
        return members.get(self._observer, (function,), f"{kind} declaration", members.NOWHERE)

    def _handlers_of_instance(self, instance: Obj, kind: str) -> Iterator[tuple[Atom, Values]]:
        """An object that extends the SDK's tool class, has decorated methods, or can itself be called."""
        observer = self._observer
        names = members.names_in(observer, instance)
        methods = [m for name in names for m in members.get(observer, (instance,), name, members.NOWHERE)]
        marked = [(method, declared) for method in methods if (declared := self._declared(method, kind))]
        own = self._get((instance,), "handler") or self._get((instance,), "fn") or self._get((instance,), "run")
        known = [handler for handler in own if type(handler) in (Func, Bound)]
        if marked or known:
            yield from marked or [(handler, (instance,)) for handler in known]
        elif instance.classes and classes.defines(instance.classes, "__call__"):
            yield instance, ()

    def _direct(self, registration: Registration, kind: EntryKind) -> Iterator[Entry]:
        template = registration.role("arguments")
        for handler, described in self._handlers(registration.role("handler"), kind):

            def role(name: str, described: Values = described) -> Values:
                return present(dict(registration.roles).get(name, ())) or self._get(described, name)  # type: ignore[call-overload]

            functions = members.unwrapped(self._observer, (handler,))
            own_name = self._get((handler,), "__name__") if functions else ()
            description, annotations = self._details(
                role("description") or tuple([function.code.doc for function in functions]), role("annotations")
            )
            path, line = (functions[0].closure.path, functions[0].code.line) if functions else ("", 0)
            site = ir.Import("", line or registration.line)

            def run(frame: Frame, handler: Atom = handler, site: ir.Import = site) -> Values:
                if template:
                    name = (Input(frame.context, "name"),)
                    return handlers.call_by_template(frame, handler, template, name, frame.context, site)
                return handlers.call_by_signature(frame, handler, frame.context, site)

            root = self._start((kind, handler), path or registration.path, True, run)
            names = role("name")
            may_default = not names or None in registration.role("name")
            for name in _plainest(_names(text.texts(self._observer, names + own_name * may_default))):
                code = tuple([function.code for function in functions])
                prefix = _names(registration.role("prefix"))
                name = _with_prefix(kind, prefix[0], name) if prefix else name
                yield Entry(kind, name, root.path, site.line, description, annotations, True, root, code)

    def _listing(self, dispatch: Registration, registrations: list[Registration]) -> dict[str, Entry]:
        """The tools that the server lists."""
        described: list[Atom] = []
        for lister in registrations:
            if lister.kind == "list" and set(lister.role("server")) & set(dispatch.role("server")):
                for handler in present(lister.role("handler")):
                    root = self._run_template(lister, handler, UNKNOWN, False)
                    self.helpers.append(root)
                    results = root.result.read(self._observer)
                    lists = [a for r in results for a in (self._get((r,), "tools") if type(r) is Api else (r,))]
                    lists = [a for r in lists for a in (self._get((r,), "tools") if _is_mapping(r) else (r,))]
                    described += containers.values_of(self._observer, tuple(lists), members.NOWHERE)
        places = {
            name: each for each in reversed(registrations) if each.kind == "describe" for name in each.role("name")
        }
        listing: dict[str, Entry] = {}
        for atom in described:
            details = self._details(self._get((atom,), "description"), self._get((atom,), "annotations"))
            for name in _names(self._get((atom,), "name") or UNKNOWN):
                place = places.get(name, dispatch)
                listing.setdefault(name, Entry("tool", name, place.path, place.line, *details))
        return listing

    def _run_template(self, registration: Registration, handler: Atom, name: Values, for_tool: bool) -> Frame:
        site = ir.Import("", registration.line)
        template = registration.role("arguments")

        def run(frame: Frame) -> Values:
            return handlers.call_by_template(frame, handler, template, name, frame.context, site)

        return self._start((registration.kind, handler, name), registration.path, for_tool, run)

    def _dispatched(self, dispatch: Registration, registrations: list[Registration]) -> Iterator[Entry]:
        """One handler serves every tool, so it is run once for each name."""
        listing = self._listing(dispatch, registrations)
        is_complete = bool(listing) and not any("*" in name for name in listing)
        for handler in present(dispatch.role("handler")):
            other = self._run_template(dispatch, handler, (OTHER_NAME,), False)
            self.helpers.append(other)
            self._machine.settle()
            compared = [fact for frame in reachable([other]) for fact in frame.facts if type(fact) is Compared]
            self._machine.named[Compared].read(self._observer)
            entries = dict(listing)
            for fact in compared:
                entries.setdefault(fact.name, Entry("tool", fact.name, fact.path, fact.line, listed=not is_complete))
            if len(entries) > len(listing):  # The names that the list hid from us are, it seems, these.
                entries.pop("*", None)
            # One that tells no names apart, on a server that has tools of its own, only wraps those.
            servers = set(dispatch.role("server"))
            if not entries and not any(
                r.kind == "tool" and r.role("handler") and servers & set(r.role("server")) for r in registrations
            ):
                entries["*"] = Entry("tool", "*", dispatch.path, dispatch.line)
            for name, entry in entries.items():
                start = name.partition("*")[0]
                value = (name,) if start == name else text.concat(self._observer, [(start,), UNKNOWN])
                code = tuple([function.code for function in members.unwrapped(self._observer, (handler,))])
                yield replace(entry, root=self._run_template(dispatch, handler, value, True), code=code)


def _is_mapping(atom: Atom) -> bool:
    return type(atom) is Obj and atom.kind == "mapping"


def _with_prefix(kind: str, prefix: str, name: str) -> str:
    if not prefix:
        return name
    scheme, separator, rest = name.partition("://")
    return f"{scheme}://{prefix}/{rest}" if kind == "resource" and separator else f"{prefix}_{name}"
