"""The settings and sentences of the generated stories. Each family words things its own way."""

from typing import NamedTuple


class Wording(NamedTuple):
    opening: str
    gains: tuple[str, ...]
    losses: tuple[str, ...]
    asides: tuple[str, ...]  # true, and of no use
    question: str


FAMILIES = {
    "shop": Wording(
        "A shop has {} pens.",
        ("A delivery brings {} pens.", "It receives {} more pens.", "The owner buys {} more."),
        ("It sells {} pens.", "It gives {} pens to a school.", "{} pens are thrown away."),
        ("It sells {} notebooks.", "The owner is {} years old.", "{} rulers are delivered."),
        "How many pens does the shop have now?",
    ),
    "bus": Wording(
        "A train sets off with {} passengers.",
        ("{} people get on.", "It picks up {} more.", "A group of {} boards."),
        ("{} people get off.", "It drops off {} of them.", "A class of {} leaves the train."),
        ("It runs {} minutes late.", "{} people board another train.", "It passes {} farms."),
        "How many passengers are on the train now?",
    ),
    "savings": Wording(
        "Mia has {} dollars.",
        ("She earns {} dollars.", "Her aunt gives her {} dollars.", "She finds {} more dollars."),
        ("She spends {} dollars.", "She gives her aunt {} dollars.", "A ticket costs her {}."),
        ("Her brother spends {} dollars.", "She reads {} pages.", "Her friend earns {} dollars."),
        "How many dollars does Mia have now?",
    ),
    "farm": Wording(
        "A farmer keeps {} sheep.",
        ("{} lambs join the flock.", "He buys {} sheep.", "A neighbour gives him {} more."),
        ("He sells {} sheep.", "{} sheep run away.", "He gives away {} sheep."),
        ("He buys {} hens.", "His barn is {} feet long.", "He sells {} goats."),
        "How many sheep does he have now?",
    ),
    "library": Wording(
        "There are {} books on a shelf.",
        ("Readers bring back {} books.", "{} new books are added.", "A teacher donates {}."),
        ("Readers borrow {} books.", "{} books go to the binder.", "A teacher takes home {}."),
        ("{} magazines are borrowed.", "The room has {} chairs.", "{} new maps arrive."),
        "How many books are on the shelf in the end?",
    ),
    "tank": Wording(
        "A tank holds {} litres of water.",
        ("Rain adds {} litres.", "A pump pours in {} litres.", "{} litres flow in from a well."),
        ("{} litres leak out.", "The garden uses {} litres.", "A worker draws {} litres."),
        ("It is {} degrees outside.", "A nearby pond loses {} litres.", "The hose is {} feet."),
        "How many litres are in the tank afterwards?",
    ),
    "game": Wording(
        "Omar begins a game with {} points.",
        ("He wins {} points.", "A bonus is worth {} points.", "He scores {} more."),
        ("He loses {} points.", "A foul costs him {} points.", "A rival takes {} away."),
        ("Lena wins {} points.", "A round lasts {} seconds.", "Lena loses {} points."),
        "What is Omar's final score?",
    ),
    "garage": Wording(
        "{} cars are parked in a garage.",
        ("{} cars drive in.", "Another {} cars arrive.", "Visitors park {} cars there."),
        ("{} cars drive out.", "{} cars are towed away.", "{} cars leave."),
        ("{} bicycles arrive.", "The garage has {} lamps.", "{} cars drive past outside."),
        "How many cars are in the garage at the end?",
    ),
    "bakery": Wording(
        "A baker starts the day with {} rolls.",
        ("She bakes {} more.", "{} rolls come out of the oven.", "Her helper makes {} rolls."),
        ("Customers buy {} rolls.", "She sends {} rolls to a hotel.", "{} of them go stale."),
        ("She bakes {} pies.", "The oven runs for {} minutes.", "Customers buy {} cakes."),
        "How many rolls are left at closing time?",
    ),
    "stamps": Wording(
        "Ravi's album holds {} stamps.",
        ("He is given {} stamps.", "He orders {} more.", "A parcel brings him {} stamps."),
        ("He trades away {} stamps.", "{} stamps get lost.", "He puts {} of them on letters."),
        ("His sister buys {} stamps.", "He sells {} coins.", "The album has {} pages."),
        "How many stamps does Ravi own now?",
    ),
    "pond": Wording(
        "{} ducks are swimming on a lake.",
        ("{} ducks land on it.", "{} more join them.", "Then {} ducks swim over from the reeds."),
        ("{} ducks fly south.", "A dog scares off {}.", "{} of them waddle away."),
        ("{} geese fly off.", "The lake is {} metres deep.", "{} children come to watch."),
        "How many ducks are on the lake after that?",
    ),
    "depot": Wording(
        "A warehouse stores {} crates.",
        ("A truck delivers {} crates.", "{} crates are returned.", "The night shift adds {}."),
        ("{} crates are shipped.", "A flood destroys {} crates.", "A driver collects {}."),
        ("Another warehouse ships {} crates.", "{} barrels arrive.", "It employs {} workers."),
        "How many crates does the warehouse hold at last?",
    ),
}
