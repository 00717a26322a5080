"""What the demo pages say. All of it is made up."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Text:
    text: str
    category: str = "text_block"


@dataclass(frozen=True)
class Formula:
    latex: str


@dataclass(frozen=True)
class Cell:
    text: str
    rows: int = 1
    columns: int = 1


@dataclass(frozen=True)
class Table:
    rows: list[list[Cell]]


Block = Text | Formula | Table


@dataclass(frozen=True)
class Sheet:
    image: str
    attributes: dict[str, str]
    bands: list[list[list[Block]]]  # from top to bottom; each has columns, and each column has blocks
    footer: str


_NEWSLETTER = Sheet(
    "columns.png",
    {"data_source": "newspaper", "language": "traditional_chinese", "layout": "double_column"},
    [
        [[Text("河濱圖書館重新開放", "title")]],
        [
            [
                Text(
                    "歷經八個月的整修，河濱圖書館將在下週六重新開放。一樓改為親子閱讀區，二樓增設六十個座位。"
                ),
                Text("開館當天備有導覽活動，民眾可在服務台免費報名。"),
            ],
            [
                Text("館方表示，屋頂的太陽能板可供應全館三成用電，雨水則回收用來澆灌中庭的花草。"),
                Text("整修期間借出的圖書，請在月底以前歸還，不收逾期費用。"),
            ],
        ],
    ],
    "社區通訊 第十二期",
)
_REPORT = Sheet(
    "table.png",
    {"data_source": "research_report", "language": "traditional_chinese", "layout": "single_column"},
    [
        [
            [
                Text("茶園產量報告", "title"),
                Text("今年春季雨量充足，北坡的收成比去年增加，南坡則因霜害略為減少。"),
                Text("表一 各區產量（公斤）", "table_caption"),
                Table(
                    [
                        [Cell("產區", rows=2), Cell("產量", columns=2)],
                        [Cell("去年"), Cell("今年")],
                        [Cell("北坡"), Cell("1,240"), Cell("1,385")],
                        [Cell("南坡"), Cell("960"), Cell("872")],
                    ]
                ),
                Text("明年將在南坡加裝防霜風扇。"),
            ]
        ]
    ],
    "內部參考資料",
)
_NOTES = Sheet(
    "formulas.png",
    {"data_source": "book", "language": "english", "layout": "single_column"},
    [
        [
            [
                Text("Motion on a slope", "title"),
                Text("A cart that speeds up at a steady rate covers the distance"),
                Formula(r"s = v_{0}t + \frac{1}{2}at^{2}"),
                Text("Its mean speed over the run lies halfway between the first and the last:"),
                Formula(r"u = \frac{p + q}{2}"),
                Text("Neither result depends on the mass of the cart."),
            ]
        ]
    ],
    "Mechanics, lesson 4",
)
PAGES = (_NEWSLETTER, _REPORT, _NOTES)
