from pathlib import Path

import click

from ocrlab.errors import UserError, unknown


@click.command("export")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--benchmark", "benchmarks", multiple=True, help="Only this one. May be repeated.")
@click.option("--model", "models", multiple=True, help="Only this one. May be repeated.")
def command(file: Path, benchmarks: tuple[str, ...], models: tuple[str, ...]) -> None:
    """Write a row for each sample and model. FILE is .csv, for Excel, or .jsonl."""
    from ocrlab.params import load_params
    from ocrlab.report.export import export
    from ocrlab.results import load_result

    run = load_params().run
    benchmarks, models = (
        _chosen("benchmark", benchmarks, run.benchmarks),
        _chosen("model", models, run.models),
    )
    count = export(file, (load_result(benchmark, model) for benchmark in benchmarks for model in models))
    click.echo(f"Wrote {count:,} rows to {file}")


def _chosen(kind: str, names: tuple[str, ...], listed: list[str]) -> tuple[str, ...]:
    for name in names:
        if name not in listed:
            raise UserError(f"run.{kind}s: {unknown(kind, name, listed)}")
    return tuple(dict.fromkeys(names or listed))
