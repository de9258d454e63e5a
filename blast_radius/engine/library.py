"""Calls into libraries, and reads their members, as the rules describe them."""

from blast_radius.catalog.routes import Route, Rows, Stage
from blast_radius.engine import calls, classes, effects, members, selecting, text
from blast_radius.engine.facts import Registration, UnknownCall
from blast_radius.engine.flow import derive, survey
from blast_radius.engine.frames import START_UP, Frame
from blast_radius.engine.heap import Func, Obj, Site
from blast_radius.engine.values import (
    LOST,
    NO_ARGUMENTS,
    NONE,
    UNKNOWN,
    Api,
    Arguments,
    Atom,
    Bound,
    Values,
    all_scalars,
    present,
    unknown,
)
from blast_radius.engine.widening import join, make_api, unique

_DYNAMIC_MEMBERS = {"__getattribute__", "__getattr__"}


def _step(api: Api, name: str) -> Api:
    return Api(api.route.member(name), api.memory, api.depth)


def member(frame: Frame, api: Api, name: str, site: Site) -> Values:
    route = api.route
    reached = _step(api, name)
    if reached.route.nodes:
        found = read(frame, reached, site)
    elif name == "__dict__":
        return (members.fields(frame, api),)
    elif name in ("__call__", "__class__", "__wrapped__", "__func__"):
        return (api,)
    elif name in _DYNAMIC_MEMBERS:
        return (data_method(frame, api, name),)
    elif route.stage is Stage.MODULE:
        found = _reexported(frame, route, name) or (reached,)
    elif remembered := api.recall(name):
        found = remembered
    elif route.default or not route.package:
        found = (reached,)
    else:
        found = join(derive(frame, (api,)), members.stray(frame, name))
    return join(found, frame.machine.named[route.package, name].read(frame)) if route.package else found


def assign(frame: Frame, api: Api, name: Atom, values: Values, patches: bool) -> None:
    """Keep a setting that the rules select, such as a base URL, or a function that replaces the library's."""
    package = api.route.package
    if package and name not in frame.machine.catalog.settings_of(package):
        acting = [a for a in values if type(a) in (Func, Bound) or (type(a) is Api and a.route.acts_when_called)]
        # A wrapper round an SDK's own registration still registers what it is given.
        acting = [a for a in acting if type(a) is not Func or not frame.machine.relevance.is_idle(a)]
        values = tuple(acting) if patches and not package.entries and not frame.is_sketchy else ()
    if package and values:
        frame.machine.named[package, name].add(values)


def _reexported(frame: Frame, route: Route, name: str) -> Values:
    """Modules import each other, so `shutil.os` and `random._os` are `os`."""
    catalog, module = frame.machine.catalog, name.lstrip("_")
    if name == "__builtins__" or name == "__self__":
        module = catalog.language.ambient_module
    if route.package and catalog.is_standard(module) and (catalog.is_standard(route.name) or not route.default):
        other = catalog.route(module)
        if other.package and other.package.computed_members:
            return (Api(other),)
    return ()


def read(frame: Frame, api: Api, site: Site) -> Values:
    rows = api.route.on_read
    if not rows.listed:
        return (api,)
    invocation = selecting.Invocation(frame, api, NO_ARGUMENTS, site)
    touched = site is not members.NOWHERE and effects.apply(invocation, rows.effects)
    found = _typed(invocation, rows) + (apply_flows(invocation, rows) or ())
    return found or (UNKNOWN if touched and not api.route.member_names() else (api,))


def data_member(frame: Frame, owner: Atom, name: str, site: Site) -> Values:
    """A member of text, a number or a container, read without being called."""
    route = frame.machine.data_methods.member(name)
    if route.on_read.listed:
        invocation = selecting.Invocation(frame, Api(route), NO_ARGUMENTS, site, (owner,))
        effects.apply(invocation, route.on_read.effects)
        return apply_flows(invocation, route.on_read) or UNKNOWN
    if route.on_call.listed and type(owner) is Obj and name not in text.FOLDED:
        return (data_method(frame, owner, name),)
    return () if type(owner) is Obj else derive(frame, (owner,))


def data_method(frame: Frame, owner: Atom, name: str) -> Api:
    return make_api(frame.machine.data_methods.member(name), {"receiver": (owner,)})


def part(frame: Frame, api: Api) -> Values:
    """An item or element of a library value whose rules do not say."""
    return derive(frame, (api,)) if api.route.stream else (api,)


def computed_member(frame: Frame, api: Api, key: Atom, site: Site) -> Values:
    route = api.route
    if route.stage is Stage.MODULE and route.package and route.package.computed_members and _is_module(route):
        effects.report_dynamic(
            frame, "eval", text.concat(frame, [(route.name + ".",), (key,)]), site, "computed member"
        )
        return UNKNOWN
    return read(frame, make_api(route.member("*"), {**dict(api.memory), "computed": (key,)}), site)


def _call_computed(frame: Frame, api: Api, arguments: Arguments, site: Site) -> Values:
    """A call of a member whose name is not known may be a call of any that fits."""
    owner = api.route.parent
    assert owner
    patterns = [text.pattern_of(key) for key in api.recall("computed")]
    names = [name for name in owner.member_names() if any(text.may_match(pattern, name) for pattern in patterns)]
    memory = {key: values for key, values in api.memory if key != "computed"}
    acting = [owner.member(name) for name in names if name[:2] != "__" and owner.member(name).on_call.effects]
    return unique(a for route in (*acting, api.route) for a in call(frame, make_api(route, memory), arguments, site))


def _is_module(route: Route) -> bool:
    return bool(route.package and route.name in route.package.modules)


def is_module_stage(api: Api) -> bool:
    return api.route.stage is Stage.MODULE


def note_use(frame: Frame, api: Api, site: Site) -> None:
    """Record the use of a package that no rule describes."""
    route = api.route
    if route.package is None:
        is_missing_file = route.name.startswith(".")
        package = route.root().name if is_missing_file else frame.machine.catalog.package_name(route.name)
        frame.facts.append(UnknownCall(package, route.name, frame.path, site.line))


def call_member(frame: Frame, api: Api, name: str, arguments: Arguments, site: Site, decorator: bool) -> Values:
    if name == "__init__" and api.route.stage is Stage.MODULE and arguments.positional:
        rest = Arguments(arguments.positional[1:], arguments.keywords, arguments.more, arguments.more_keywords)
        classes.initialise_base(frame, arguments.positional[0], api, rest, site)
        return NONE
    method = _step(api, name)
    is_text = api.route.parent and name in frame.machine.catalog.language.text_methods
    if is_text and api.route.stage is not Stage.MODULE and not method.route.exact:
        return calls.call_data_method(frame, text.texts(frame, (api,)), name, arguments, site)
    if method.route.on_call.listed:
        patched = frame.machine.named[api.route.package, name].read(frame)
        return join(call(frame, method, arguments, site, decorator), calls.call(frame, patched, arguments, site))
    if api.route.stage is not Stage.MODULE and not method.route.nodes and not method.route.default:
        if api.route.package and api.recall("text") and frame.machine.data_methods.member(name).on_call.listed:
            return calls.call_data_method(frame, text.texts(frame, (api,)), name, arguments, site)
        if name not in _DYNAMIC_MEMBERS and not api.recall(name):
            return call(frame, method, arguments, site, decorator)
    return calls.call(frame, member(frame, api, name, site), arguments, site, decorator)


def call_listed(frame: Frame, api: Api, name: str, arguments: Arguments, site: Site) -> Values | None:
    """Call a member only if a row describes it."""
    method = _step(api, name)
    return call(frame, method, arguments, site) if method.route.on_call.listed else None


def call(frame: Frame, api: Api, arguments: Arguments, site: Site, decorator: bool = False) -> Values:
    route = api.route
    rows = route.on_call
    if route.package is None:
        note_use(frame, api, site)
        result = calls.call_unknown(frame, (), arguments, site, decorator)
        # Given one of the project's classes, it may well give back an instance.
        is_given_class = any(type(atom) is Obj and atom.kind == "class" for atom in arguments.at(0))
        return join(result, LOST) if is_given_class and not decorator else result
    if route.last == "*" and api.recall("computed"):
        return _call_computed(frame, api, arguments, site)
    if not rows.listed:
        return _call_unlisted(frame, api, arguments, site, decorator)
    if rows.only_compute and not api.memory and (found := compute(frame, route, None, arguments, site)) is not None:
        return found
    invocation = selecting.Invocation(frame, api, arguments, site, api.recall("receiver") or None)
    touched = effects.apply(invocation, rows.effects)
    if rows.types and not touched and not rows.entries:  # What is built from data holds that data.
        origins = survey(frame, arguments.everything())
        invocation.content = join(api.recall("content"), (unknown(origins),)) if origins else ()
    typed = _typed(invocation, rows)
    if rows.entries:
        _register(invocation, rows, typed)
    flowed = apply_flows(invocation, rows)
    if flowed is not None:
        return typed + flowed
    if rows.entries:
        return typed or UNKNOWN
    if decorator and not typed:
        return present(arguments.at(0))
    kept = {atom for made in typed if type(made) is Api for _, values in made.memory for atom in values}
    others = tuple([atom for atom in arguments.everything() if atom not in kept])
    data = calls.hand_over(frame, Arguments((others,)), site, (api,))
    if typed:
        return typed
    if route.continues():
        return (Api(route.result(Stage.OBJECT), api.memory, api.depth),)
    # What comes back from a request or a file is new data, not a part of the arguments.
    return (invocation.content or UNKNOWN) if touched else data


def compute(frame: Frame, route: Route, receivers: Values | None, arguments: Arguments, site: Site) -> Values | None:
    """Apply flows that only compute. The same plain values come up again and again, so the result is kept."""
    key = (route, receivers, arguments)
    is_plain = all_scalars(receivers or ())
    if not is_plain or (found := frame.machine.computed.get(key)) is None:
        found = apply_flows(selecting.Invocation(frame, Api(route), arguments, site, receivers), route.on_call)
        if is_plain and found is not None and all_scalars(found):
            kinds = frame.machine.catalog.language.kinds
            for atom in arguments.everything():
                if not all_scalars((atom,)) and (type(atom) is not Api or atom.route.name not in kinds):
                    return found
            frame.machine.computed[key] = found
    return found


def _register(invocation: "selecting.Invocation", rows: Rows, built: Values) -> None:
    frame = invocation.frame
    # A constructor's rows speak of the object that it builds.
    if built and type(built[0]) is Api and invocation.api.route.stage is Stage.MODULE:
        invocation = selecting.Invocation(frame, built[0], invocation.arguments, invocation.site)
    for entry in rows.entries:
        if invocation.holds(entry.when):
            roles = {role: invocation.select(selector) for role, selector in entry.roles.items()}
            frame.machine.registrations += frame.context == START_UP
            frame.machine.registrations_anywhere += 1
            frame.facts.append(Registration(entry.kind, tuple(roles.items()), frame.path, invocation.site.line))
            # Code that we lost track of can still register tools on this server, by these methods.
            for name in roles.get("name", ()) if entry.kind == "server" else ():
                members.remember_stray(frame, (name,), (_step(invocation.api, str(name)),))


def _call_unlisted(frame: Frame, api: Api, arguments: Arguments, site: Site, decorator: bool) -> Values:
    route, machine = api.route, frame.machine
    if decorator or not (route.default or route.continues()):
        is_wrapper = route.stage is not Stage.MODULE and route.parent is None
        wraps = is_wrapper and any(hasattr(atom, "code") for atom in arguments.at(0))
        return calls.call_unknown(frame, (api,), arguments, site, decorator or wraps)
    data = calls.hand_over(frame, arguments, site, (api,))
    is_data_method = route.stage is Stage.FETCHED and machine.data_methods.member(route.last).on_call.listed
    if is_data_method or route.last in machine.catalog.language.converters or route.last.startswith("__"):
        return data
    builds = not route.default or (route.stage is Stage.MODULE and route.last[:1].isupper())
    builds = builds or getattr(site, "constructs", False)
    if route.default and not builds:
        effects.apply(selecting.Invocation(frame, api, arguments, site), [route.default], proven=False)
    return (make_api(route.result(Stage.OBJECT if builds else Stage.FETCHED), _inherited(api, arguments)),)


def _inherited(api: Api, arguments: Arguments) -> dict[str, Values]:
    memory = dict(api.memory)
    for atom in arguments.everything():
        if type(atom) is Api and atom.memory and atom.route.package is api.route.package:
            for key, values in atom.memory:
                if key not in ("text", "owner") and not api.recall(key):
                    memory[key] = join(memory.get(key, ()), values)
    return memory


def _typed(invocation: "selecting.Invocation", rows: Rows) -> Values:
    if not rows.types:
        return ()
    found: list[Atom] = []
    api = invocation.api
    for row, node in rows.types:
        if invocation.holds(row.when):
            memory = _inherited(api, invocation.arguments)
            for key, selector in row.remember.items():
                values = invocation.select(selector)
                if present(values) or key not in memory:
                    memory[key] = text.texts(invocation.frame, values) if key == "text" and values else values
            if invocation.content and "text" not in row.remember:
                memory["content"] = invocation.content
            also = api.route.result(Stage.OBJECT).nodes if rows is api.route.on_call else api.route.nodes
            found.append(make_api(invocation.frame.machine.catalog.typed(row, node, also), memory))
    return tuple(found)


def apply_flows(invocation: "selecting.Invocation", rows: Rows) -> Values | None:
    """None if no flow row applies."""
    found: Values | None = None
    invocation.frame.machine.steps += 1
    for row in rows.flows:
        if not row.when or invocation.holds(row.when):
            if row.performs:
                invocation.select(row.performs)
            plain = () if rows.types else UNKNOWN
            found = join(found or (), invocation.select(row.returns) if row.returns else plain)
    return found


def instance_of(frame: Frame, api: Api, data: Values, site: Site) -> Values:
    """Unknown data that an annotation says is of a library's class. Nothing, if the rules know no such thing."""
    route = api.route
    if route.stage is not Stage.MODULE:
        return (api,) if route.parent is None and route.nodes else ()
    if route.on_call.types or (route.on_call.flows and route.last[:1].isupper()):
        facts = len(frame.facts)
        built = call(frame, api, Arguments((data,), (), (), UNKNOWN), site)
        del frame.facts[facts:]  # Nothing was really called.
        objects = [atom for atom in built if type(atom) is Api and atom.route.stage is not Stage.MODULE]
        # Without the content, a context object is the same one for every tool.
        return tuple([make_api(o.route, {k: v for k, v in o.memory if k != "content"}) for o in objects])
    if route.continues() or route.default or route.package is None:
        return (Api(route.result(Stage.OBJECT if route.continues() else Stage.FETCHED)),)
    return ()


def view_of(frame: Frame, base: Api, site: Site) -> list[Api]:
    """An instance of a library class that was never seen being constructed."""
    if base.route.on_call.types:
        views = _typed(selecting.Invocation(frame, base, NO_ARGUMENTS, site), base.route.on_call)
        return [view for view in unique(views) if type(view) is Api]
    return [Api(base.route.result(Stage.OBJECT), base.memory, base.depth)]
