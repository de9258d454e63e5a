"""`observe.py PROGRAM PORT` runs a program under an audit hook and prints what it did as JSON."""

import json
import os
import sys

PROGRAM = sys.argv.pop(1)
FOLDER = os.path.dirname(PROGRAM)
READ_VARIABLE = type(os.environ).__getitem__
seen = []


def effects(event, arguments):
    match event, arguments:
        case "open", (str(path), _, flags):
            if flags & os.O_ACCMODE != os.O_WRONLY:
                yield "filesystem.read", path
            if flags & os.O_ACCMODE != os.O_RDONLY:
                yield "filesystem.write", path
        case "os.listdir", (path,):
            yield "filesystem.read", path
        case "os.mkdir", (path, *_):
            yield "filesystem.write", path
        case "os.remove", (path, _):
            yield "filesystem.delete", path
        case "os.getenv", (name,):
            yield "env.read", name
        case "os.putenv", (name, _):
            yield "env.write", name
        case ("subprocess.Popen", (_, ["/bin/sh", "-c", command], *_)) | ("os.system", (command,)):
            yield "subprocess.shell", command.split()[0]
        case "subprocess.Popen", (program, *_):
            yield "subprocess.run", program
        case "socket.connect", (_, (host, _)):
            yield "network.connect", host
        case "compile", (code, "<string>"):
            yield "dynamic-code.eval", code


def is_housekeeping(effect, frame):
    """Importing reads files, `dataclass` compiles methods, and starting a program looks up PATH."""
    module = frame.f_globals.get("__name__", "")
    if effect == "dynamic-code.eval":
        return True
    return "importlib" in module or (module == "subprocess" and effect == "env.read")


def hook(event, arguments):
    for effect, target in effects(event, arguments):
        frame = sys._getframe(1)
        while frame and not frame.f_code.co_filename.startswith(FOLDER):
            frame = None if is_housekeeping(effect, frame) else frame.f_back
        if frame:
            file = os.path.basename(frame.f_code.co_filename)
            seen.append([file, frame.f_lineno, effect, os.fsdecode(target)])


def read_variable(environment, name):
    """CPython has no audit event for reading a variable, so this raises one."""
    sys.audit("os.getenv", name)
    return READ_VARIABLE(environment, name)


if __name__ == "__main__":
    with open(PROGRAM, encoding="utf-8") as file:
        code = compile(file.read(), PROGRAM, "exec")
    sys.path.insert(0, FOLDER)
    type(os.environ).__getitem__ = read_variable
    sys.addaudithook(hook)
    exec(code, {"__name__": "__main__"})
    print(json.dumps(seen))
