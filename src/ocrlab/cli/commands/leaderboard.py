import click


@click.command("leaderboard")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
def command(markdown: bool) -> None:
    """Show the workspace's scores, with their intervals and ties."""
    from ocrlab.analysis.document import as_markdown, as_text
    from ocrlab.params import load_params
    from ocrlab.report.leaderboard import leaderboard_blocks
    from ocrlab.results import load_results

    click.echo((as_markdown if markdown else as_text)(leaderboard_blocks(load_results(load_params()))))
