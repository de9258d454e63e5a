"""Checks the standard library's rules against two lists that CPython keeps: modules and audit events."""

import sys
from collections import Counter
from pathlib import Path

import pytest

from blast_radius.catalog.schema import as_list, expand_routes, parse_rule_file

RULES = Path(__file__).parent.parent / "rules" / "python"
FILES = [parse_rule_file(path.read_text("utf-8"), path.name) for path in sorted(RULES.glob("*.toml"))]
STDLIB = [file for file in FILES if "stdlib" in as_list(file.package)]

# The events of 3.11's audit table and those added up to 3.14, with the rules that report them.
REPORTED = {
    "_posixsubprocess.fork_exec": "subprocess.fork-exec",
    "_winapi.{CreateFile,CreateNamedPipe}": "winapi.create-file",
    "_winapi.CreateJunction": "winapi.destination",
    "_winapi.CreateProcess": "winapi.create-process",
    "builtins.breakpoint": "builtins.breakpoint",
    "{code,function}.__new__": "types.function-from-code",
    "cpython.remote_debugger_script": "sys.remote-exec",
    "ctypes.{call_function,dlsym,dlsym/handle}": "ctypes.{call,call-unnamed}",
    "ctypes.{PyObj_FromPtr,cdata,memoryview_at,string_at,wstring_at}": "ctypes.memory",
    "ctypes.dlopen": "ctypes.dlopen",
    "ensurepip.bootstrap": "ensurepip.{bootstrap,install}",
    "exec": "builtins.eval",
    "ftplib.connect": "ftplib.connect",
    "glob.{glob,glob/2}": "glob.glob",
    "http.client.{connect,send}": "http.{connect,request}",
    "imaplib.open": "imaplib.connect",
    "marshal.{load,loads}": "marshal.load",
    "nntplib.connect": "nntplib.connect",
    "open": "{builtins,io,os}.{open-read,open-write}",
    "os.add_dll_directory": "os.add-dll-directory",
    "os.chdir": "os.chdir",
    "os.{chflags,chmod,chown,removexattr,setxattr,truncate,utime}": "os.modify",
    "os.exec": "os.exec",
    "os.{fwalk,listdir,scandir,walk}": "os.listdir",
    "os.getxattr": "os.getxattr",
    "os.{link,symlink}": "os.link",
    "os.listxattr": "os.stat",
    "os.mkdir": "os.mkdir",
    "os.posix_spawn": "os.posix-spawn",
    "os.{putenv,unsetenv}": "os.putenv",
    "os.{remove,rmdir}": "os.remove",
    "os.rename": "os.{rename,rename-source}",
    "os.spawn": "os.spawn",
    "os.{startfile,startfile/2}": "os.startfile",
    "os.system": "os.system",
    "pathlib.Path.glob": "pathlib.glob",
    "pathlib.Path.rglob": "pathlib.rglob",
    "pathlib.Path.walk": "pathlib.list",
    "pdb.Pdb": "pdb.{prompt,run}",
    "pickle.find_class": "pickle.load",
    "poplib.connect": "poplib.connect",
    "pty.spawn": "pty.spawn",
    "shutil.chown": "shutil.chown",
    "shutil.{copyfile,copytree}": "shutil.{copy-source,destination}",
    "shutil.{copymode,copystat}": "shutil.destination",
    "shutil.make_archive": "shutil.{archive,archive-source}",
    "shutil.move": "shutil.{delete,destination}",
    "shutil.rmtree": "shutil.delete",
    "shutil.unpack_archive": "shutil.{unpack,unpack-source}",
    "smtplib.connect": "smtplib.connect",
    "socket.bind": "socket.bind",
    "socket.connect": "socket.connect",
    "socket.{getaddrinfo,gethostbyaddr,gethostbyname,getnameinfo}": "socket.resolve",
    "socket.sendmsg": "socket.sendmsg",
    "socket.sendto": "socket.sendto",
    "sqlite3.{connect,connect/handle}": "sqlite3.connect",
    "sqlite3.enable_load_extension": "sqlite3.enable-extensions",
    "sqlite3.load_extension": "sqlite3.load-extension",
    "subprocess.Popen": "subprocess.{executable,run,shell}",
    "sys.remote_exec": "sys.remote-exec",
    "telnetlib.Telnet.open": "telnetlib.connect",
    "tempfile.mkdtemp": "tempfile.mkdtemp",
    "tempfile.mkstemp": "tempfile.{file,mkstemp}",
    "urllib.Request": "urllib.urlopen",
    "webbrowser.open": "webbrowser.{browser,open}",
    "winreg.ConnectRegistry": "winreg.connect",
    "winreg.{CreateKey,DisableReflectionKey,EnableReflectionKey,SetValue}": "winreg.write",
    "winreg.{DeleteKey,DeleteValue}": "winreg.delete",
    "winreg.{EnumKey,EnumValue,OpenKey,OpenKey/result}": "winreg.read",
    "winreg.ExpandEnvironmentStrings": "winreg.expand",
    "winreg.LoadKey": "winreg.load-key",
    "winreg.{QueryInfoKey,QueryReflectionKey,QueryValue}": "winreg.read",
    "winreg.SaveKey": "winreg.save-key",
}

NO_CAPABILITY = {
    "uses a handle that is already open": [
        "builtins.{input,input/result}",
        "fcntl.{fcntl,flock,ioctl,lockf}",
        "{ftplib.sendcmd,imaplib.send,nntplib.putline,poplib.putline,smtplib.send,telnetlib.Telnet.write}",
        "mmap.__new__",
        "msvcrt.{get_osfhandle,locking,open_osfhandle}",
        "os.lockf",
        "winreg.PyHKEY.Detach",
    ],
    "makes a handle that leads nowhere yet": ["socket.__new__", "_winapi.CreatePipe"],
    "works on the process's own objects": [
        "{array.__new__,builtins.id,marshal.dumps,time.sleep}",
        "ctypes.{addressof,cdata/buffer,create_string_buffer,create_unicode_buffer}",
        "ctypes.{get_errno,get_last_error,set_errno,set_last_error,seh_exception,set_exception}",
        "gc.{get_objects,get_referents,get_referrers}",
        "object.{__delattr__,__getattr__,__setattr__}",
        "sys.{_current_exceptions,_current_frames,_getframe,_getframemodulename}",
    ],
    "runs the program's own code, which is scanned where it is written": [
        "_thread.{start_joinable_thread,start_new_thread}",
        "os.{fork,forkpty}",
        "sys.{addaudithook,excepthook,monitoring.register_callback,setprofile,settrace,unraisablehook}",
        "sys.set_asyncgen_hooks_{finalizer,firstiter}",
    ],
    "is raised by the interpreter or its embedder, not by a call in Python": [
        "cpython.{PyConfig_Set,PyInterpreterState_Clear,PyInterpreterState_New,_PySys_ClearAuditHooks}",
        "cpython.run_{command,file,interactivehook,module,startup,stdin}",
        "setopencodehook",
    ],
    "reads or writes the system's own tables and log": [
        "os.{listdrives,listmounts,listvolumes}",
        "socket.{gethostname,getservbyname,getservbyport}",
        "syslog.{closelog,openlog,setlogmask,syslog}",
    ],
    "controls a process or the machine, for which the gate has no capability": [
        "_winapi.{OpenProcess,TerminateProcess}",
        "os.{kill,killpg}",
        "resource.{prlimit,setrlimit}",
        "signal.pthread_kill",
        "socket.sethostname",
    ],
    "is followed by the engine, which reports a name that it cannot resolve": ["import"],
    "runs nothing until its result reaches eval, exec or a function's constructor": ["compile"],
}


def test_every_module_has_exactly_one_rule_file() -> None:
    listed = Counter(module for file in STDLIB for module in file.modules)
    assert sorted(sys.stdlib_module_names - listed.keys()) == []
    assert [module for module, count in listed.items() if count > 1] == []


@pytest.mark.parametrize("events", REPORTED)
def test_audit_event_has_rules(events: str) -> None:
    known = {effect.id for file in STDLIB for effect in file.effects}
    assert set(expand_routes("py." + REPORTED[events])) - known == set()


def test_no_audit_event_has_two_verdicts() -> None:
    excused = [events for group in NO_CAPABILITY.values() for events in group]
    counts = Counter(expand_routes([*REPORTED, *excused]))
    assert [event for event, count in counts.items() if count > 1] == []
