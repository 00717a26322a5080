"""Holds the steps of the profile `clean`, which remove a model's protocol and keep its reading.

Each step knows one format, by how the answer or a line starts, and returns any other text as it is. Each
takes linear time, and accepts an answer that was cut off anywhere.
"""

from ocrlab.scoring.clean.doctags import doctags, otsl_tables
from ocrlab.scoring.clean.json_pages import dots_layout, mineru_content_list, olmocr_json, qwen_spotting
from ocrlab.scoring.clean.latex import latex_tables, mathpix_headings
from ocrlab.scoring.clean.layout_html import chandra_html, qwen_html
from ocrlab.scoring.clean.marks import (
    answer_marks,
    end_token,
    hunyuan_coordinates,
    mineru_layout,
    paddle_coordinates,
    reasoning,
)
from ocrlab.scoring.clean.tagged_markdown import (
    deepseek_grounding,
    nanonets_tags,
    nougat_missing_pages,
    olmocr_front_matter,
    qwen_markdown,
)

# These give Markdown with HTML tables. Formats of a whole answer come before those of a line.
PAGE_FORMATS = (
    doctags,
    dots_layout,
    mineru_content_list,
    olmocr_json,
    olmocr_front_matter,
    chandra_html,
    qwen_html,
    deepseek_grounding,
    qwen_markdown,
    nanonets_tags,
    nougat_missing_pages,
    mathpix_headings,
    latex_tables,
    otsl_tables,
)
STEPS = (
    end_token,
    reasoning,
    answer_marks,
    qwen_spotting,
    paddle_coordinates,
    mineru_layout,
    *PAGE_FORMATS,
    hunyuan_coordinates,
)
