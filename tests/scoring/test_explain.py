from itertools import islice
from random import Random

import pytest

from ocrlab.records import Sample
from ocrlab.scoring.explain import TABLE, explain, look_alike, readings
from ocrlab.tasks import ScoreSettings, get_task

# Model-labelled pairs. The rule's limits were chosen on the first list; the second was written afterwards.
TUNED = (
    "己已 未末 土士 日曰 人入 大太 王玉 干千 天夭 戊戌 鳥烏 侯候 晴睛 清請 辨辯 拔撥 刺剌 茶荼 折拆 徒徙 "
    "壁璧 贏羸 暖暧 雄雌 問間 李季 宇字 芬芳 明朋 偉緯 瑞端 峰蜂 玲鈴 娟絹 浩皓 杰木 陈陆 刘到 张帐 杨扬 "
    "黄寅 吴昊 周同 徐除 孙孔 马乌 朱未 胡湖 林材 何河 贝见 兔免 今令 田由 白自 住往 休体 师帅 铭锗 汪江"
)
HELD_OUT = (
    "甲申 午牛 刀力 手毛 木本 万方 又叉 右石 失矢 句旬 仿彷 治冶 准淮 洒酒 苦若 茄笳 哀衷 宮官 書畫 捐損 "
    "峻竣 棉綿 喝渴 慕幕 熊態 微徽 燥躁 籃藍 鐘鍾 蘭蘅 傅傳 俊悛 雅稚 淑椒 敏繁 慧彗 婷停 豪毫 謝榭 鄭擲"
)


@pytest.mark.parametrize(
    ("label", "reading", "kind"),
    [
        ("王建國", "王建國", None),
        ("王建國", "王[未知]國", "unreadable"),
        ("王建國", "", "left_out"),
        ("12號", "１２號", "width"),
        ("①號", "1號", "unrelated"),
        ("台北", "「台 北」", "punctuation"),
        ("1.5", "15", "missing_text"),
        ("臺灣銀行", "台湾银行", "script"),
        ("黃裡", "黄裏", "script"),
        ("藥局", "圖中的文字是「藥局」。", "extra_text"),
        ("王建國", "王國", "missing_text"),
        ("王玉", "王王", "look_alike"),
        ("A100", "A1O0", "look_alike"),
        ("林晴", "林清", "look_alike"),  # it sounds alike too
        ("陈小雨", "陈晓雨", "sound_alike"),
        ("陳小雨", "陈晓雨", "sound_alike"),
        ("樂文", "岳文", "sound_alike"),  # by the second reading of 樂
        ("王建国", "王建华", "unrelated"),
    ],
)
def test_kinds(label, reading, kind):
    assert explain(label, reading) == kind


def test_readings_agree_with_pypinyins_own_interface():
    from pypinyin import Style, pinyin

    for character in "樂行曾單呂綠女重長王𠮷":
        listed = pinyin(character, Style.NORMAL, heteronym=True, v_to_u=True, errors="ignore")
        assert readings(character) == {sound for sounds in listed for sound in sounds}


def test_the_look_alike_rule_on_confusable_and_random_pairs():
    """These are the figures of docs/names.md."""
    with TABLE.open(encoding="utf-8") as table:
        common = [line[0] for line in islice(table, 5000)]
    rng = Random(1)
    chance = [rng.sample(common, 2) for _ in range(20_000)]
    counts = [sum(look_alike(*pair) for pair in pairs) for pairs in (TUNED.split(), HELD_OUT.split(), chance)]
    assert counts == [55, 35, 147]


def test_the_text_task_explains_its_errors():
    task, samples = get_task("text"), [Sample(str(number), "臺灣") for number in range(3)]
    rows = task.score(samples, ["臺灣", "台湾", "答：臺灣"], ScoreSettings())
    assert [row["error_kind"] for row in rows] == [None, "script", "extra_text"]
    assert task.details(rows) == {"errors_script": 1, "errors_extra_text": 1}
