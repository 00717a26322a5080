import click


@click.command("leaderboard")
def command() -> None:
    """Show the workspace's scores."""
    from ocrlab.params import load_params
    from ocrlab.report.leaderboard import leaderboards
    from ocrlab.results import load_results

    click.echo(leaderboards(load_results(load_params())))
