"""Words that make no tag, by language: stopwordsiso's lists, amended for titles."""

from collections import defaultdict
from functools import cache

import stopwordsiso

from tagrec.domain.identity import fold


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


ENGLISH, GERMAN = "en", "de"
NO_LANGUAGES = frozenset[str]()
WIDELY_WRITTEN = _set("de es fr it nl pl pt sv tr")

# These get no word window. Stored counts of literal uses depend on this list, so it must not change.
STOP_WORDS = _set(
    """a about after all also am an and any are as at be been but by can com could did do does for
    from had has have he her his htm html i if in index into is it its just me more my no not of on
    one or org our out php s she should so some such t than that the their them then there these
    they this those to too up us very was we were will with would www you your"""
)

# These name subjects, although the library lists them for this language or for another.
SUBJECTS = {
    "en": _set(
        """ai auth bat big bill car computer copy date door face fire free group groups hat html information
        interest invention keys length microsoft ml net netscape novel null number numbers open order pet
        problem red research ring room sale self shell state states system tag test text tv uk value war web
        webpage website words work world"""
    ),
    "de": _set("gott mensch menschen ordnung recht rechte suche uhr wissen zeit"),
    "es": _set("acuerdo cuenta empleo estado estados tiempo trabajo valor verdad"),
    "fr": _set("dos droite force parole pièce valeur état été"),
    "it": _set("casa citta città governo lavoro mondo paese stato tempo vita"),
    "pt": _set("estado sistema tempo trabalho valor"),
    "ru": _set(
        """вода война глаз голова голос город дверь деньги дом дорога душа жена женщина жизнь земля книга
        комната машина мать мир москва народ ночь окно отец работа ребенок россия русский свет сила советский
        стол страна улица человек"""
    ),
}

# The library lacks these, with which titles and addresses frame their subject.
FRAMING = {
    "en": _set(
        """amazing article articles avoid awesome basic basics beginner beginners build building choose
        complete comprehensive create creating default definitive easily easy episode essential explained
        favorite gentle gonna guide happen improve intro introducing introduction learn login modern
        official overview perfect popular practical quick simple start started step steps tips tricks
        ultimate understand understanding untitled watch write"""
    ),
    "de": _set("anfänger anleitung einfach einfache einführung tipps"),
    "es": _set("aprende aprender fácil guía introducción mejores paso principiantes"),
    "fr": _set("apprendre débutants facile faire guide introduction meilleur meilleure meilleures meilleurs"),
    "ru": _set("введение выбрать лучшие лучший начинающих обзор основы руководство сделать советы"),
    "tr": _set("giriş nedir rehberi yapılır"),
}


def listing_languages(folded: str) -> frozenset[str]:
    """The languages of which the word is a sign."""
    return _languages_by_word().get(folded, NO_LANGUAGES)


def stopping_languages(folded: str) -> frozenset[str]:
    """Those of them in which it makes no tag."""
    listing = listing_languages(folded)
    return listing - {one for one in SUBJECTS if folded in SUBJECTS[one]} if listing else listing


@cache
def _languages_by_word() -> dict[str, frozenset[str]]:
    found = defaultdict[str, list[str]](list)
    for language in stopwordsiso.langs():
        for word in stopwordsiso.stopwords(language).union(
            FRAMING.get(language, ()), SUBJECTS.get(language, ())
        ):
            found[fold(word)].append(language)
    shared = cache(frozenset[str])  # there are few distinct sets
    return {word: shared(tuple(languages)) for word, languages in found.items()}
