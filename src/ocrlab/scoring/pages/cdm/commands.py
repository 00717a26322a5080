"""The commands that take arguments, by how their ink is coloured."""


def named(names: str) -> frozenset[str]:
    return frozenset(f"\\{name}" for name in names.split())


ACCENTS = named(
    "widetilde overline hat widehat tilde Tilde dot bar vec underline check breve Bar Vec mathring"
    " ddot Ddot ddddot"
)
WITH_OPTION = named("sqrt xrightarrow xleftarrow")
# These draw something themselves, and so are tokens.
OWN_INK = ACCENTS | WITH_OPTION | named("frac binom underbrace")
# These are no tokens, so a font never makes a difference.
ARGUMENTS_ONLY = named(
    "boldsymbol pmb textbf mathrm mathbf mathbb mathcal textmd texttt textnormal text textit textup mathop"
    " mathbin smash operatorname textrm mathfrak emph textsf textsc overset underset stackrel"
)
SPANS = named("multicolumn multirow")
HIDDEN_ARGUMENT = named("phantom vphantom fontfamily rowcolor ref global")

ARGUMENT_COUNTS = {
    **dict.fromkeys(OWN_INK | ARGUMENTS_ONLY | HIDDEN_ARGUMENT, 1),
    **dict.fromkeys(named("frac binom overset underset stackrel"), 2),
    **dict.fromkeys(SPANS, 3),
}

DEEPEST = 120  # nested groups and arguments; TeX itself gives up at 255 groups, and an argument takes two


class UnreadableError(Exception):
    """An argument or a closer is missing, or the nesting is too deep."""
