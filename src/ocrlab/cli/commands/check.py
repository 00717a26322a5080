import json
import sys

import click

from ocrlab.errors import UserError

_STATUS = {"pass": 0, "fail": 1, "too few samples": 3}
_NO_VERDICT = 2


@click.command("check")
@click.option("--benchmark", "benchmarks", multiple=True, help="Only this one. May be repeated.")
@click.option("--model", "models", multiple=True, help="Only this one. May be repeated.")
@click.option("--json", "form", flag_value="json", help="Print JSON.")
@click.option("--markdown", "form", flag_value="markdown", help="Print Markdown.")
def command(benchmarks: tuple[str, ...], models: tuple[str, ...], form: str | None) -> None:
    """Judge the scores against the `thresholds` in params.yaml.

    The exit status is the verdict: 0 pass, 1 fail, 3 too few samples to tell, and 2 if there is none.
    """
    from ocrlab.analysis.acceptance import overall
    from ocrlab.analysis.checking import check_blocks, check_json, check_workspace
    from ocrlab.analysis.document import as_markdown, as_text
    from ocrlab.params import load_params

    try:
        checked = check_workspace(load_params(), benchmarks, models)
    except (UserError, OSError) as error:  # elsewhere these exit with 1, which here would read as `fail`
        click.echo(f"ocrlab: {error}", err=True)
        sys.exit(_NO_VERDICT)
    verdict = overall([judgement for one in checked for judgement in one.judgements])
    if form == "json":
        click.echo(
            json.dumps({"verdict": verdict, "runs": [check_json(one) for one in checked]}, allow_nan=False)
        )
    else:
        blocks = [*(block for one in checked for block in check_blocks(one)), f"Verdict: {verdict}"]
        click.echo((as_markdown if form == "markdown" else as_text)(blocks))
    sys.exit(_STATUS[verdict])
