"""The README and docs/ show only code that is built, and names and links that exist."""

import functools
import os
import re
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]
EXAMPLES = sorted(SOURCE.glob("docs/examples/**/*.[ch]*"))
HEADERS = [*SOURCE.glob("include/epicycle/**/*.h*"), *SOURCE.glob("frontends/*/include/epicycle/*")]
BUILD = Path(os.environ["EPICYCLE_TEST_BUILD"])
TOOLS = {"epicycle": "frontends/cli/epicycle", "epicycle-mpi": "frontends/mpi/epicycle-mpi"}
FENCE = re.compile(r"^```(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NAME = re.compile(r"\b(?:epi|EPI)_\w*[^\W_]\b")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(path):
    return path.read_text(encoding="utf-8")


def prose_of(page):
    return FENCE.sub("", text_of(page))


def links_of(page):
    links = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
    return [link for link in links if "://" not in link]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_c_snippets_are_parts_of_examples(page):
    examples = [" ".join(text_of(path).split()) for path in EXAMPLES]
    for language, code in FENCE.findall(text_of(page)):
        if language in ("c", "cpp", "c++") or re.search(r"\bepi_\w+\(.*\);", code):
            assert any(" ".join(code.split()) in example for example in examples), code


def test_examples_are_built():
    builders = [*SOURCE.glob("docs/**/meson.build"), *SOURCE.glob("tests/*/meson.build")]
    words = "".join(map(text_of, [*builders, *SOURCE.glob("tests/package/*.*")]))
    assert EXAMPLES
    for path in (path for path in EXAMPLES if path.suffix != ".h"):
        assert re.search(rf"""['"/]{path.stem}(\{path.suffix})?['"]""", words), path.name


@each_page
def test_links_lead_somewhere(page):
    for link in links_of(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_readme_links_every_page():
    linked = {SOURCE / link.partition("#")[0] for link in links_of(PAGES[0])}
    assert set(PAGES[1:]) - linked == set()


@each_page
def test_names_are_public(page):
    declarations = re.sub(r"/\*.*?\*/", "", "".join(map(text_of, HEADERS)), flags=re.DOTALL)
    assert set(NAME.findall(text_of(page))) - set(NAME.findall(declarations)) == set()


@functools.cache
def help_of(tool, *command):
    call = [BUILD / TOOLS[tool], *command, "--help"]
    return subprocess.run(call, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("tool", TOOLS)
def test_commands_take_the_options_that_they_are_shown_with(tool):
    if not (BUILD / TOOLS[tool]).exists():
        pytest.skip(f"{tool} was not built")
    # epicycle lists a command on each line. epicycle-mpi has one help text, with "fft|ifft|...".
    commands = re.findall(r"^  (\w+) ", help_of(tool), re.MULTILINE)
    has_one_help = not commands
    commands = commands or re.search(rf"{tool} ([\w|]+)", help_of(tool))[1].split("|")
    calls = re.findall(
        rf"\b{tool} ({'|'.join(commands)}) ([^`#|\n]*)", "".join(map(text_of, PAGES))
    )
    assert calls
    for command, rest in calls:
        text = help_of(tool) if has_one_help else help_of(tool, command)
        options = {"--help", *re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE)}
        assert set(re.findall(r"--[a-z-]+", rest)) <= options, f"{tool} {command} {rest}"


def test_variables_are_documented():
    sources = [
        path
        for folder in ("core", "backends", "frontends")
        for path in (SOURCE / folder).rglob("*")
        if path.suffix in (".c", ".h", ".py")
    ]
    variables = set(re.findall(r'"(EPICYCLE_\w+)"', "".join(map(text_of, sources))))
    documented = re.findall(r"^\| `(EPICYCLE_\w+)`", text_of(SOURCE / "docs/api.md"), re.MULTILINE)
    assert set(documented) == variables
