import pytest

from publishing import commands

COMMANDS = dict(commands.commands())


def test_commands_are_found_inside_groups():
    assert {"cellmig scratch fit", "cellmig spheroid read"} <= set(COMMANDS)


@pytest.mark.parametrize("path", COMMANDS)
def test_every_command_has_an_example_in_a_how_to_page(path):
    assert commands.example(path)


def test_an_option_shows_its_choices_and_default():
    page = commands.section("cellmig spheroid fit", COMMANDS["cellmig spheroid fit"], COMMANDS["cellmig spheroid read"])
    assert "`--errors correlated|independent`" in page and "Default: `correlated`." in page
    assert "--size-unit" not in page and "also takes the options of `cellmig spheroid read`" in page
