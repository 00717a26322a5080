import json
from dataclasses import replace
from pathlib import Path

import pytest
from analysis.made import right_on
from support.needs import REPO, SHARED, needs_shared

from ocrlab.analysis.ablation.effects import measure_effects
from ocrlab.analysis.ablation.plan import Plan, configure, read_plan, scope
from ocrlab.errors import UserError
from ocrlab.params import load_params
from ocrlab.records import Engineering
from ocrlab.report.tables import effects_blocks
from ocrlab.report.terminal import as_text


def configured(plan):
    if isinstance(plan, str):
        Path("plan.yaml").write_text(plan, encoding="utf-8")
    plan = read_plan(Path("plan.yaml") if isinstance(plan, str) else plan)
    return configure("plan.yaml", plan, scope(plan, load_params(), ["words"], ["vlm"]))


def sent(one):
    return one.params.ollama.over(one.params.benchmarks["words"].options)


@pytest.mark.parametrize(
    ("name", "count"),
    [("repeat-penalty", 5), ("prompt-postprocess", 6), ("cautious-prompt", 2), ("embedded", 3)],
)
def test_the_ready_plans_are_valid(workspace, name, count):
    workspace.set({"benchmarks.words.task": "names"})
    assert len(configured(REPO / "experiments" / f"{name}.yaml")) == count


@needs_shared
def test_the_plans_hold_the_studys_prompts():
    prompts = json.loads((SHARED / "spec/prompts.json").read_bytes())
    study, grid = (
        read_plan(REPO / "experiments" / name) for name in ("study.yaml", "prompt-postprocess.yaml")
    )
    used = {"long": study.baseline["prompt"], "short": study.variants["short-prompt"]["prompt"]}
    assert used == grid.grid["prompt"] == {name: prompts[name] for name in used}


def test_an_option_is_sent_as_the_plan_says_wherever_params_sets_it(workspace):
    baseline, *variants = configured(
        "baseline: {options: {top_k: 5}}\nvariants: {a: {options.min_p: 0.1}, b: {options.top_k: null}}"
    )
    assert [sent(one) for one in (baseline, *variants)] == [{"top_k": 5}, {"top_k": 5, "min_p": 0.1}, {}]
    assert "# Every key is described" in baseline.text


@pytest.mark.parametrize(
    "prompt", ["只輸出，文字, 'ok' \"x\"", "${x} \\frac{a}{b}\n  - no: #1\n", "no", "1e5"]
)
def test_any_prompt_arrives_unchanged(workspace, prompt):
    variants = configured(json.dumps({"variants": {"a": {"prompt": prompt}}}))
    assert variants[1].params.benchmarks["words"].prompt == prompt


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ("variants: {a: {prompt: x, scorer: lenient}}", "changes 2 things"),
        ("variants: {a: {options: {temperature: 1}}}", r"changes \d things"),
        ("variants: {a: {scorer: strict}}", "same as the baseline"),
        ("variants: {a: {benchmarks.words.options.top_k: 3}}", "nothing overrides"),
        ("variants: {a: {run.limit: 3}}", "share their samples"),
        ("variants: {a: {repeat_penalty: 1.1}}", "did you mean 'options.repeat_penalty'"),
        ("variants: {a: {options.repeat_penality: 1.1}}", "did you mean 'repeat_penalty'"),
        ("variants: {a: {postprocess: aligend}}", "did you mean 'aligned'"),
        ("variants: {a/b: {prompt: x}}", "rename 'a/b'"),
        ("variants: {baseline: {prompt: x}}", "two variants"),
        ("sweep: {prompt: [a, b], scorer: [strict, lenient]}", "one factor"),
        ("sweep: {prompt: a}", "two or more"),
        ("{metric: nrr, sweep: {prompt: [a, b]}}", "unknown headline metric"),
        ("baseline: {prompt: a}", "exactly one"),
        (f"grid: {{options.seed: {[*range(99)]}, options.top_k: [1, 2, 3]}}", "the limit is 256"),
    ],
)
def test_a_faulty_plan_is_refused(workspace, plan, message):
    with pytest.raises(UserError, match=message):
        configured(plan)


@pytest.mark.parametrize(("together", "beyond"), [(70, 0), (100, 0.3)])
def test_a_grid_shows_what_two_changes_do_beyond_their_sum(together, beyond):
    variants = Plan(grid={"prompt": ["long", "short"], "postprocess": ["none", "aligned"]}).expand()
    patterns = [range(40), range(50), [*range(40), *range(50, 70)], range(together)]
    results = [
        right_on("m", [n in right for n in range(100)], **variant.settings)
        for variant, right in zip(variants, patterns, strict=True)
    ]
    effects = measure_effects(variants, results)
    (found,) = effects.interactions
    assert found.levels == ("short", "aligned") and found.delta == pytest.approx(beyond)
    assert (found.p_holm < 0.05) == (found.interval.low > 0) == bool(beyond)
    assert not any(comparison.warnings for comparison in effects.comparisons)


@pytest.mark.parametrize(("last", "suspected"), [([1, 0], True), ([0, 0], False)])
def test_the_server_is_suspected_only_if_no_value_changed_an_answer(last, suspected):
    variants = Plan(sweep={"options.repeat_penalty": [None, 1.1, 1.6]}).expand()
    patterns = [1, 0], [1, 0], last
    results = [right_on("m", right, **one.settings) for one, right in zip(variants, patterns, strict=True)]
    warnings = " ".join(it.text() for it in measure_effects(variants, results).comparisons[0].warnings)
    assert "changed no answer" in warnings and ("ignore them" in warnings) == suspected


def test_each_variant_runs_once_for_each_seed(workspace):
    made = configured("seeds: [7, 8]\nvariants: {cool: {options.temperature: 0.5}}")
    assert [(one.name, sent(one)["seed"]) for one in made] == [
        ("baseline-seed7", 7),
        ("cool-seed7", 7),
        ("baseline-seed8", 8),
        ("cool-seed8", 8),
    ]
    with pytest.raises(UserError, match="same as the baseline"):
        configured("seeds: [7, 8]\nsweep: {options.seed: [1, 2]}")


def test_seeds_give_the_mean_and_spread_and_repeats_add_no_evidence():
    variants = Plan(variants={"cool": {}}).expand()
    baseline, cool, lucky = (right_on("m", [1] * right + [0] * (20 - right)) for right in (10, 13, 15))
    effects = measure_effects(variants, [baseline, cool, baseline, lucky])
    assert effects.by_seed == [[0.5, 0.5], [0.65, 0.75]]
    text = as_text(effects_blocks(effects))
    assert "20 samples, mean of 2 seeds" in text and "7.07" in text and "65.00 to 75.00" in text
    (repeated,) = measure_effects(variants, [baseline, cool] * 10).comparisons
    assert (repeated.differences[0].delta, repeated.verdict) == (pytest.approx(0.15), "unclear")


def test_the_cost_of_a_variant_is_the_mean_of_its_seeds():
    def costing(tokens):
        result = right_on("m", [1] * 10)
        manifest = replace(result.manifest, engineering=Engineering(output_tokens=10 * tokens))
        return replace(result, manifest=manifest, money_per_1000=tokens / 10)

    effects = measure_effects(Plan(variants={"cool": {}}).expand(), [*map(costing, (10, 10, 90, 10))])
    costs = effects.comparisons[0].costs
    assert [(cost.output_tokens, cost.money_per_1000) for cost in costs] == [
        (50, 5),
        (10, 1),
    ]
