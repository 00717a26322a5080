import click


@click.command("leaderboard")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
def command(markdown: bool) -> None:
    """Show the workspace's scores, with their intervals and ties."""
    from ocrlab.analysis.document import as_markdown, as_text
    from ocrlab.params import load_params
    from ocrlab.pipeline.results import load_results
    from ocrlab.report.leaderboard import leaderboard_blocks

    click.echo((as_markdown if markdown else as_text)(leaderboard_blocks(load_results(load_params()))))
