"""Calls the scripts of the user's own skills with `--help`. This is the one place where a target's code runs."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from blast_radius.model.errors import GateError
from blast_radius.targets import discover
from blast_radius.workspace.records import Finding, Gap, Probes, Skill
from blast_radius.workspace.survey import OUT_OF_TIME, Survey

INTERPRETERS = {".py": "python3", ".sh": "bash", ".ts": "bun", ".js": "bun", ".mjs": "bun"}

# Waits on our end of a pipe, and so ends the script's group even if the audit is killed outright.
_WATCHED = 'exec 3<&0 </dev/null; { read _ <&3; kill -KILL 0; } & exec "$@" 3<&-'
# Bun would otherwise install the packages that a script imports.
_OPTIONS = {"bun": ("--no-install",)}


def probe_skills(survey: Survey, skills: Sequence[Skill]) -> Probes:
    if os.name != "posix":
        raise GateError("--probe needs process groups, which this platform lacks")
    prober = _Prober(survey)
    for skill in skills:
        with survey.attempt(skill.source_file):
            prober.probe(skill)
    return Probes(tuple(prober.probed), tuple(prober.unprobed), tuple(prober.unprobeable))


class _Prober:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._timeouts = 0
        # A relative entry would find the skill's own `python3`.
        self._path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
        self.probed: list[str] = []
        self.unprobed: list[str] = []
        self.unprobeable: list[str] = []

    def probe(self, skill: Skill) -> None:
        survey = self._survey
        code = {file.path for file in discover(skill.folder).files} if skill.scripts else set()
        for script in skill.scripts:
            file = skill.folder / script
            shown, interpreter = survey.shown(file), INTERPRETERS.get(file.suffix.lower())
            if file.name == "__init__.py" or not (interpreter or script in code):
                continue
            is_within = file.resolve().is_relative_to(skill.folder.resolve())
            if why := skill.not_own or ("" if is_within else "it is a link to somewhere else"):
                self.unprobed.append(shown)
                survey.findings.append(Finding("not-probed", "note", skill.name, f"not probed, since {why}", shown))
            elif not interpreter:
                self.unprobeable.append(shown)
                survey.gaps.append(Gap(shown, "not probed, since no interpreter is known for its ending"))
            elif reason := self._run(skill, file, interpreter):
                self.unprobed.append(shown)
                survey.gaps.append(Gap(shown, f"not probed, since {reason}"))
            else:
                self.probed.append(shown)

    def _run(self, skill: Skill, file: Path, interpreter: str) -> str:
        """Why it could not be probed, if so."""
        survey, limits = self._survey, self._survey.settings

        def note(check: str, message: str, fix: str) -> None:
            survey.findings.append(Finding(check, "warning", skill.name, message, survey.shown(file), fix))

        program = shutil.which(interpreter, path=self._path)
        if program is None:
            note("probe-no-interpreter", f"{file.name} needs {interpreter}, which is not installed", "install it")
            return f"{interpreter} is not installed"
        survey.say(f"probing {survey.shown(file)}")
        for attempt in range(1, limits.retries + 2):
            seconds = min(limits.probe_timeout_s, survey.seconds_left)
            command = [program, *_OPTIONS.get(interpreter, ()), str(file), "--help"]
            status = self._status_of(command, seconds) if seconds > 0 else None
            if status is not None:
                if status not in (0, 1):
                    note("probe-failed", f"{file.name} --help ends with status {status}", "run it to see why")
                return ""
            if seconds < limits.probe_timeout_s:
                if attempt == 1:
                    return OUT_OF_TIME
                break
            self._timeouts += 1
            if self._timeouts >= limits.max_timeouts:
                break
        message = (
            f"{file.name} --help does not end within {limits.probe_timeout_s} s" + (attempt > 1) * f" ({attempt} tries)"
        )
        note("probe-timeout", message, "have it answer --help before it does anything else")
        return ""

    def _status_of(self, command: list[str], seconds: float) -> int | None:
        """None for a timeout. What a script that ignores `--help` writes nearby lands in a folder that is removed."""
        with tempfile.TemporaryDirectory(prefix="blast-radius-", ignore_cleanup_errors=True) as home:
            clean = {
                "PATH": self._path,
                "HOME": home,
                "TMPDIR": home,
                "LANG": "C.UTF-8",
                "PYTHONDONTWRITEBYTECODE": "1",
            }
            with subprocess.Popen(
                ["/bin/sh", "-c", _WATCHED, "sh", *command],
                cwd=home,
                env=clean,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            ) as process:
                try:
                    return process.wait(seconds)
                except subprocess.TimeoutExpired:
                    return None
                finally:
                    with suppress(OSError):
                        os.killpg(process.pid, signal.SIGKILL)
