from itertools import product
from pathlib import Path

import click


@click.command("export")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--benchmark", "benchmarks", multiple=True, help="Only this one. May be repeated.")
@click.option("--model", "models", multiple=True, help="Only this one. May be repeated.")
def command(file: Path, benchmarks: tuple[str, ...], models: tuple[str, ...]) -> None:
    """Write a row for each sample and model. FILE is .csv, for Excel, or .jsonl."""
    from ocrlab.params import load_params, require_listed
    from ocrlab.pipeline.results import load_result
    from ocrlab.report.export import export

    run = load_params().run
    require_listed("benchmark", benchmarks, run.benchmarks)
    require_listed("model", models, run.models)
    runs = dict.fromkeys(product(benchmarks or run.benchmarks, models or run.models))
    count = export(file, (load_result(benchmark, model) for benchmark, model in runs))
    click.echo(f"Wrote {count:,} rows to {file}")
