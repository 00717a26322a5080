"""This command varies one factor at a time."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from ocrlab.errors import UserError


@click.command("ablate")
@click.argument("plan_file", metavar="PLAN", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--model", "models", multiple=True, help="Run on this model. May be repeated.")
@click.option("--benchmark", "benchmarks", multiple=True, help="Run on this benchmark. May be repeated.")
@click.option("--limit", type=click.IntRange(min=1), help="Use this many samples of each benchmark.")
@click.option("--name", help="What the experiments' names start with. [default: the plan's file name]")
@click.option("--dry-run", is_flag=True, help="Say what it would take, and stop.")
@click.option("--until-decided", is_flag=True, help="Stop each variant once it is better, worse or the same.")
@click.option(
    "--margin",
    type=click.FloatRange(0, 100, min_open=True),
    help="With --until-decided: the points within which a variant is the same.  [default: 2]",
)
@click.option("--json", "form", flag_value="json", help="Print JSON.")
@click.option("--markdown", "form", flag_value="markdown", help="Print Markdown, as for a pull request.")
@click.option(
    "--html", type=click.Path(dir_okay=False, path_type=Path), help="Also write a page with charts."
)
def ablate_command(
    plan_file: Path,
    models: tuple[str, ...],
    benchmarks: tuple[str, ...],
    limit: int | None,
    name: str | None,
    dry_run: bool,
    until_decided: bool,
    margin: float | None,
    form: str | None,
    html: Path | None,
) -> None:
    """Vary one factor at a time, as named DVC experiments. Run it again to go on after a stop."""
    from ocrlab.analysis.ablation.effects import measure_effects
    from ocrlab.analysis.ablation.plan import configure, read_plan, scope, slug
    from ocrlab.params import load_params
    from ocrlab.pipeline.overwrite import refuse_overwrite
    from ocrlab.report.summary import redact_comparison, redact_plan
    from ocrlab.report.terminal import as_markdown, as_text

    if html:
        refuse_overwrite(html, [plan_file])
    plan, params = read_plan(plan_file), load_params()
    if margin and not until_decided:
        raise UserError("--margin needs --until-decided.")
    if until_decided and (html or plan.seeds):
        raise UserError("--until-decided can't be combined with --html, or with a plan's `seeds`.")
    if params.report.summary_only:
        plan = redact_plan(plan)
    shared = scope(plan, params, benchmarks, models) | ({"run.limit": limit} if limit else {})
    variants = configure(plan_file, plan, shared)
    prefix = slug(name or plan_file.stem) or "ablation"

    from ocrlab.analysis.ablation.experiments import plan_experiments, run_experiments
    from ocrlab.analysis.ablation.stopping import run_until_decided
    from ocrlab.pipeline.scratch import open_scratch
    from ocrlab.report.as_json import effects_json, stopped_json
    from ocrlab.report.tables import effects_blocks, needs_blocks, stopped_blocks

    render = as_markdown if form == "markdown" else as_text
    with open_scratch() as scratch:
        experiments = plan_experiments(scratch, prefix, variants)
        requests = {one.name: one.requests for one in experiments}
        if dry_run:
            click.echo(
                json.dumps({"requests": requests}) if form == "json" else render(needs_blocks(experiments))
            )
            return
        click.echo(as_text(needs_blocks(experiments)), err=form is not None)
        if until_decided:
            stopped = run_until_decided(experiments, plan.metric, margin or 2)
            text = json.dumps(stopped_json(stopped)) if form == "json" else render(stopped_blocks(stopped))
            click.echo(text if form else f"\n{text}")
            return
        results = run_experiments(scratch, experiments, partial(click.echo, err=True))
    effects = [
        measure_effects(plan.expand(), [found[key] for found in results], plan.metric) for key in results[0]
    ]
    shown = effects
    if params.report.summary_only and form:  # these forms get passed on
        shown = [replace(one, comparisons=[*map(redact_comparison, one.comparisons)]) for one in effects]
    if form == "json":
        found = {"requests": requests, "effects": [effects_json(one) for one in shown]}
        click.echo(json.dumps(found, ensure_ascii=False, allow_nan=False))
    else:
        text = render(block for one in shown for block in effects_blocks(one))
        click.echo(text if form else f"\n{text}")
    if html:
        from ocrlab.report.html import write_effects_page

        named = [
            replace(comparison, benchmark=f"{comparison.benchmark}, {one.runs[0].result.model}")
            for one in effects
            for comparison in one.comparisons
        ]
        write_effects_page(html, prefix, named, params.report.language, params.report.summary_only)
