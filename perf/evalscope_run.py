"""Runs evalscope, in its own venv, on a folder's test.jsonl. Arguments: DATA URL WORK_DIR [rescore]."""

import sys

from evalscope import TaskConfig, run_task
from evalscope.api.benchmark import BenchmarkMeta, VisionLanguageAdapter
from evalscope.api.registry import register_benchmark
from evalscope.benchmarks.general_vqa.general_vqa_adapter import GeneralVQAAdapter

data, url, work_dir, *rescore = sys.argv[1:]


@register_benchmark(
    BenchmarkMeta(
        name="crops",
        pretty_name="Crops",
        description="Short text",
        dataset_id=data,
        metric_list=["exact_match"],
        subset_list=["test"],
        eval_split="test",
    )
)
class Crops(GeneralVQAAdapter):
    """Its own visual question answering set, with exact match: the default metrics download data."""

    match_score = VisionLanguageAdapter.match_score


run_task(
    TaskConfig(
        model="m0",
        api_url=url,
        api_key="none",
        eval_type="openai_api",
        datasets=["crops"],
        dataset_dir=f"{work_dir}/datasets",
        eval_batch_size=1,
        generation_config={"temperature": 0, "max_tokens": 80},
        work_dir=work_dir,
        no_timestamp=True,
        use_cache=work_dir if rescore else None,
        rerun_review=bool(rescore),
    )
)
