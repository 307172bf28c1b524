"""What `make install` leaves: its files, manual pages, completion and units."""
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ["feedd-producer", "feedd-consumer", "feeddctl"]
SERVICES = ["feedd-consumer@1.service", "feedd-producer.service", "feedd-import@product.service"]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, **options)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    return result.stdout


def make(*arguments):
    return run("make", "-C", ROOT, *arguments, env={"PATH": os.environ["PATH"]})


def make_from_built(*arguments):
    make("--old-file=all", f"BUILD={Path(os.environ['FEEDD_TEST_PROGRAMS']).parent}", *arguments)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def words_of_help(prefix, program):
    """Its commands and options."""
    words = re.findall(r"^  (--[a-z-]+|[a-z]+)", run(prefix / "bin" / program, "--help"), re.MULTILINE)
    assert "--config" in words
    return set(words)


def words_of_manual(path):
    """Those set as code, in the text or in an example."""
    code = re.findall(r"(?:\\fB|\n\.EX\n)(.*?)(?:\\f|\n\.EE\n)", path.read_text().replace("\\-", "-"), re.DOTALL)
    return set(re.findall(r"[\w-]+", " ".join(code)))


def complete(prefix, line):
    word = re.split("[ =]", line)[-1]
    script = '. "$1"; COMP_LINE=$2 COMP_POINT=${#2}; _feedd "${2%% *}" "$3"; echo "${COMPREPLY[@]}"'
    return run("bash", "-c", script, "-", prefix / "share/bash-completion/completions" / line.split()[0], line, word,
               env={**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}"}).split()


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    make_from_built("install", f"PREFIX={prefix}")
    return prefix


@pytest.fixture
def analyze(prefix):
    env = {**os.environ, "SYSTEMD_UNIT_PATH": f"{prefix}/lib/systemd/system:"}
    return lambda *arguments: run("systemd-analyze", *arguments, env=env)


def test_the_configuration_outlasts_installing_and_uninstalling(tmp_path):
    staged = tmp_path / "a stage"
    places = [f"DESTDIR={staged}", "PREFIX=/opt/feedd", "SYSCONFDIR=/srv/etc"]
    make_from_built("install", *places)
    unit = (staged / "opt/feedd/lib/systemd/system/feedd-.service.d/10-common.conf").read_text()
    assert "EnvironmentFile=-/srv/etc/feedd/feedd.env" in unit
    config = staged / "srv/etc/feedd/feedd.conf"
    config.write_text("# mine\n")
    make_from_built("install", *places)
    make_from_built("uninstall", *places)
    assert files_under(staged) == {"srv/etc/feedd/feedd.conf"}
    assert config.read_text() == "# mine\n"


def test_the_installed_configuration_loads_and_sets_nothing(prefix, db):
    assert run(prefix / "bin/feeddctl", "resources", "--json", f"--config={prefix}/etc/feedd/feedd.conf",
               env={**os.environ, "FEEDD_DATABASE_URL": db.url}) == ""


def test_the_compiled_path_follows_the_settings(tmp_path):
    header = tmp_path / "config_path.h"
    for setting, folder in [("PREFIX=/usr/local", "/etc"), ("PREFIX=/opt/x", "/opt/x/etc"), ("SYSCONFDIR=/y", "/y")]:
        make(f"BUILD={tmp_path}", setting, header)
        assert f'"{folder}/feedd/feedd.conf"' in header.read_text()


@pytest.mark.parametrize("program", PROGRAMS)
def test_manual_and_completion_name_every_option_and_command(prefix, program):
    words = words_of_help(prefix, program)
    assert words - words_of_manual(prefix / f"share/man/man1/{program}.1") == set()
    offered = complete(prefix, f"{program} ") + complete(prefix, f"{program} --")
    assert {word.rstrip("=") for word in offered} == words


def test_completion_offers_resources_and_leaves_files_to_bash(prefix, feedd):
    feedd.configure()
    assert complete(prefix, f"feedd-producer --config={feedd.config} --resource=pr") == ["product"]
    assert complete(prefix, "feeddctl init re") == complete(prefix, "feeddctl --config=re") == []


def test_the_manual_names_every_setting(prefix):
    tables = "".join(path.read_text() for path in (ROOT / "common/config").glob("*.c"))
    settings = set(re.findall(r'"(\w+)", &kind_', tables))
    assert {"database", "restore"} <= settings
    assert settings - words_of_manual(prefix / "share/man/man5/feedd.conf.5") == set()


def test_systemd_accepts_the_units(analyze):
    assert analyze("verify", "--man=no", *SERVICES, "feedd-consumers.target", "feedd-import@product.timer") == ""


@pytest.mark.parametrize("service", SERVICES)
def test_the_services_are_sandboxed(analyze, service):
    exposure = re.search(r"Overall exposure level.*: ([\d.]+)", analyze("security", "--offline=true", service))
    assert float(exposure[1]) < 2.5


def test_the_package_agrees_with_the_build(prefix):
    def libraries(text):
        return set(re.findall(r"[\w-]+-dev\b", text)) - {"libc6-dev"}

    for_build = re.search(r"\[build\]='(.*?)'", (ROOT / "scripts/packages").read_text(), re.DOTALL)[1]
    assert libraries((ROOT / "debian/control").read_text()) == libraries(for_build)
    version = run(prefix / "bin/feeddctl", "--version").split()[1]
    assert (ROOT / "debian/changelog").read_text().startswith(f"feedd ({version})")
