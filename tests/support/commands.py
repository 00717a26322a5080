import subprocess
import sys


def run(*command, cwd=None, check=True):
    done = subprocess.run(
        [str(word) for word in command], cwd=cwd, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def ocrlab(*arguments, **options):
    return run(sys.executable, "-m", "ocrlab", *arguments, **options)


def refusal(*arguments):
    """The message of a command that must fail plainly."""
    done = ocrlab(*arguments, check=False)
    assert done.returncode != 0 and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stderr
