"""What posts and messages have and edited prose lacks. None of it is an entity.

The words are English. For another language, list its own: a few dozen are enough, since the word
vectors carry the lesson over to similar words.
"""

# ruff: noqa: SIM905 (as lists, these words would take a line each)

import random
import string

_SLANG = """
lol lmao lmfao rofl omg wtf smh tbh btw imo imho idk ikr fyi asap ps rt dm pm nvm jk af xd xx xoxo
haha hahaha hehe aww awww ugh hmm hmmm wow woah whoa yay oops meh eh huh oh ooh ah umm ew yikes
hey hi hello hiya yo sup bye cheers regards thanks thx ty pls plz please sorry congrats welcome dear
ok okay yeah yep yup yea yes nope nah dude bro bruh man mate guys babe baby sis fam folks buddy
damn crap shit hell gosh jeez cool awesome amazing nice cute epic lit dope sweet great love lame
u ur ya im ive dont cant didnt thats gonna wanna gotta kinda dunno cuz bc tho soo sooo rly vid pic
""".split()
_SPELLINGS = {
    "you": "u",
    "your": "ur",
    "are": "r",
    "and": "&",
    "because": "bc",
    "people": "ppl",
    "please": "pls",
    "with": "w",
    "though": "tho",
    "about": "bout",
}
_MARKS = ":) :( :D ;) :-) :P <3 !!! !! ?? ?! ! ... .. 😂 😂😂 😍 ❤ 🔥 👍 😭 🙏".split()


def interjection(rng: random.Random) -> str:
    if rng.random() < 0.35:
        return rng.choice(_MARKS)
    word = rng.choice(_SLANG)
    return rng.choice([word, word, word.capitalize(), word.capitalize(), word.upper()])


def address(rng: random.Random, name: list[str]) -> str:
    """A link, or an email address made from these words."""
    site = "".join(rng.choices(string.ascii_lowercase, k=rng.randint(1, 9)))
    site += rng.choice([".co", ".com", ".org"])
    if rng.random() < 0.4:
        user = rng.choice([".", "_", ""]).join(filter(str.isalpha, name))
        return f"{rng.choice([user, user.lower()])}@{rng.choice([site, 'gmail.com', 'yahoo.com'])}"
    path = "".join(rng.choices(string.ascii_letters + string.digits, k=8))
    return f"{rng.choice(['http://', 'https://', 'http://www.', 'www.'])}{site}/{path}"


def misspelled(rng: random.Random, word: str) -> str:
    if word in _SPELLINGS or len(word) < 3:
        return _SPELLINGS.get(word, word)
    at = rng.randrange(1, len(word) - 1)
    dropped, doubled = word[:at] + word[at + 1 :], word[:at] + word[at - 1 :]
    transposed = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
    return rng.choice([dropped, doubled, transposed, word + 2 * word[-1]])
