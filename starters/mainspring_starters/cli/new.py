"""`mainspring new`."""

import shlex
from importlib.resources import files
from pathlib import Path
from string import Template

import click

from mainspring_starters.cli.failures import readable_failures
from mainspring_starters.cli.terminal import printable

# Each provider's starter, and what it needs before the first question.
_PROVIDERS = {
    "local": ("LocalStarter", "It needs Mainspring's extra `local`, and downloads a small model."),
    "deepseek": ("DeepSeekStarter", "Put DEEPSEEK_API_KEY in the environment or in `.env`."),
    "openai": ("OpenAIStarter", "Put OPENAI_API_KEY in the environment or in `.env`."),
    "ollama": ("OllamaStarter", "Start Ollama, and run `ollama pull qwen3:8b`."),
}


@click.command("new")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--provider",
    type=click.Choice(_PROVIDERS),
    default="local",
    show_default=True,
    help="The model that it begins with.",
)
def command(folder: Path, provider: str) -> None:
    """Make a small working project, with a test, in a new or empty FOLDER."""
    starter, setup = _PROVIDERS[provider]
    with readable_failures([]):
        folder.mkdir(parents=True, exist_ok=True)
        if any(entry.name not in (".git", ".venv") for entry in folder.iterdir()):
            raise click.ClickException(f"{printable(str(folder))} is not empty.")
        for template in files(__package__).joinpath("project").iterdir():
            text = Template(template.read_text("utf-8")).substitute(starter=starter, setup=setup)
            name = template.name.removesuffix(".in").replace("dot-", ".")
            (folder / name).write_text(text, "utf-8")
    click.echo(f"Made a project on {starter}. {setup}")
    click.echo(f"--provider chooses the model: {', '.join(_PROVIDERS)}.\n")
    click.echo(f"  cd {printable(shlex.quote(str(folder)))}")
    click.echo('  pytest\n  mainspring ask "How many lamps are in stock?"')
