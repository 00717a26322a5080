"""Tells a form's printed headings from people's names.

In an answer, the cell after 姓名 may be its value or the next column's heading, and the layout is the same.
Only the word tells them apart. An unknown word counts as a name, so the worst outcome is a needless review.
"""

import re

from ocrlab.scoring.explain import narrow, simplified
from ocrlab.scoring.names.fields import PERSON
from ocrlab.tasks.template import Slot

_CHINESE = """
姓名 名字 名称 姓氏 曾用名 别名 拼音 中文 英文 外文 性别 年龄 出生 生日 生年 民族 籍贯 国籍 国别 户籍 户口
身份 身分 证件 证号 证书 护照 统一 统编 编号 号码 序号 代号 代码 学号 工号 座号 考号 准考 帐号 账号 帐户 账户
卡号 电话 手机 行动 移动 传真 电子 电邮 邮箱 邮编 邮政 邮递 信箱 联系 联络 连络 通讯 通信 地址 住址 住所 住宅
居住 地点 称谓 称呼 关系 亲属 家庭 家长 配偶 子女 父母 父亲 母亲 本人 成员 监护 婚姻 婚否 政治 党派 入党 宗教
健康状况 健康情况 身高 体重 血型 学历 学位 学校 学院 学习 学生 毕业 文化程度 教育 院系 院校 系所 科系 系别
专业 专长 特长 年级 班级 班别 科目 成绩 工作 单位 公司 机关 机构 部门 科室 服务 任职 就读 职务 职称 职位 职业
职级 职别 职责 岗位 工种 员工 到职 入职 参加 年资 工龄 薪资 工资 收入 年收入 月收入 日期 时间 期间 年月 起止
起讫 金额 数量 比例 出资 持股 项目 类别 类型 种类 内容 事由 说明 备注 备考 附注 意见 签名 签字 签章 盖章 印章
照片 相片 主要 是否 有无 何处 何时 所在 所属 目前 申请 负责
"""
_ENGLISH = """
name surname forename forenames first last given family middle full sex gender age date birth birthday dob
nationality citizenship id passport number phone telephone tel mobile fax email address relationship relation
occupation position title job department company employer organisation organization school signature remarks
notes status amount contact role
"""
_JOINING = "及与或和暨现原的"  # as in 与本人关系; none of them is a heading alone
_IN_CHINESE = rf"[{_JOINING}]*(?:{'|'.join(_CHINESE.split())})|[男女]$"
# On a form in two languages, `Name 王建國` has a name in it.
_IN_ENGLISH = rf"(?:{'|'.join(_ENGLISH.split())})(?![a-z'-])[ -~]*(?:$|{_IN_CHINESE})"
_HEADING = re.compile(f"{_IN_CHINESE}|{_IN_ENGLISH}")
_SPACE_IN_CHINESE = re.compile(r"(?<![ -~]) +")


def is_heading(value: str, slot: Slot) -> bool:
    """Says whether a value is one of the field's `headings` or, for a person, begins as headings do."""
    plain = _plain(value)
    return plain in map(_plain, slot.headings) or (slot.kind == PERSON and bool(_HEADING.match(plain)))


def _plain(text: str) -> str:
    return _SPACE_IN_CHINESE.sub("", simplified(narrow(text))).lower().replace("e-mail", "email")
