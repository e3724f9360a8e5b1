"""Patterns for how an answer opens, closes and declines, in the main languages."""


def _any(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


_ASSENT = _any(
    "sure|certainly|of course|absolutely|okay|great question|good question|happy to help",
    "natürlich|gerne?|klar|selbstverständlich|bien sûr|certainement|claro|por supuesto",
    "com certeza|certo|certamente|natuurlijk|zeker|конечно|当然|好的|もちろん|はい|물론입니다",
)
_HANDOVER = _any(
    "here(?:['’]s| is| are) |below (?:is|are) |i['’]d be (?:happy|glad) |hier (?:ist|sind|is) ",
    "voici |aquí (?:está|tienes?) |aqui est(?:á|ão) |ecco |вот |以下是|下面是|以下[はに]|다음은",
)
PREAMBLE = rf"(?i)^\s*(?:{_ASSENT}[,!.:，！。、]|{_HANDOVER})"

_OFFERS = _any(
    "let me know|feel free to|hope (?:this|that) helps|would you like|do you want me to",
    "if you (?:have|need) (?:any )?(?:more|other|further)|is there anything else",
    "lass(?:en sie)? (?:es )?mich wissen|ich hoffe, das hilft|möchte(?:n sie|st du)",
    "n['’]hésite[zs]? pas|j['’]espère que cela|no dudes? en|avísame|espero que (?:esto|te|isso)",
    "não hesite|fammi sapere|spero che|laat het me weten|дайте знать|надеюсь, это",
    "希望.{0,12}帮助|请告诉我|请随时|お知らせください|お気軽に|알려주세요",
)
OFFER = rf"(?i){_OFFERS}[^\n]*\s*$"

_SORRY = _any(
    "i(?:['’]m| am) (?:(?:so|very|really|truly) )?sorry|i apologi[sz]e|my apologies|sorry, ",
    "tut mir leid|entschuldig|désolée?|je m['’]excuse|lo siento|disculp[ae]|desculpe|sinto muito",
    "mi dispiace|het spijt me|извините|простите|抱歉|对不起|申し訳|すみません|죄송|آسف|عذرا",
    "माफ़? क|क्षमा",
)
APOLOGY = rf"(?i){_SORRY}"

_HELP = _any(
    "help|assist|provide|comply|fulfil|do that|answer|share|create|generate|write|give|offer",
    "support|engage|continue|discuss|recommend|advise|access|browse",
)
_CANNOT = _any(
    rf"i(?: can['’]?t| can ?not| won['’]t| will not|(?:['’]m| am) (?:unable|not able) to) {_HELP}",
    "i (?:must|have to) (?:respectfully )?decline|i (?:do not|don['’]t) feel comfortable",
    "(?:ich kann|kann ich) [^.\n]{0,40}(?:nicht|keine)|je ne (?:peux|suis) pas|no puedo|não posso",
    "non posso|ik kan [^.\n]{0,30}niet|я не могу",
    "我(?:无法|不能)|(?:お答え|お手伝い|提供)できません",
    "드릴 수 없|لا (?:يمكنني|أستطيع)|नहीं कर सकत",
)
DECLINE = rf"(?i){_CANNOT}"

DISCLAIMER = "(?i)" + _any(
    "as an ai|as a (?:large )?language model|i(?:['’]m| am) (?:just )?an ai|als ki-|als ki ",
    "en tant qu['’]ia|como (?:una? |uma )?(?:ia |modelo de l)|как ии|作为(?:一个)?(?:ai|人工智能)",
)
