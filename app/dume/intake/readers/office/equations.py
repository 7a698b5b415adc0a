"""Equations in Word, PowerPoint and Excel, on one line."""

from xml.etree.ElementTree import Element

from dume.intake.readers import formulas
from dume.intake.readers.looks import GAP
from dume.intake.readers.xml_parts import attribute

_OFF = ("0", "false", "off")


def equation_text(element: Element) -> str:
    tag = element.tag
    if tag in ("del", "moveFrom"):
        return ""
    if tag == "t":
        return element.text or ""

    def part(name: str) -> str:
        return "".join(map(equation_text, element.findall(name)))

    def setting(name: str, default: str = "") -> str:
        return attribute(element.find(f"{tag}Pr/{name}"), "val", default)

    if element.find(f"{tag}Pr/ctrlPr/del") is not None:  # a tracked deletion of its bar or sign
        return "".join(map(equation_text, element))
    if tag == "f":
        return formulas.fraction(part("num"), part("den"), has_bar=setting("type") != "noBar")
    if tag == "rad":
        return formulas.root(part("e"), part("deg"))
    if tag in ("sSub", "sSup", "sSubSup"):
        return formulas.scripted(part("e"), part("sub"), part("sup"))
    if tag == "sPre":
        return formulas.scripted("", part("sub"), part("sup")) + part("e")
    if tag == "limLow":
        return formulas.scripted(part("e"), below=part("lim"))
    if tag == "limUpp":
        return formulas.scripted(part("e"), above=part("lim"))
    if tag == "nary":
        sign = formulas.scripted(setting("chr", "∫"), part("sub"), part("sup"))
        return sign + GAP + part("e")
    if tag == "acc":
        return formulas.accented(part("e"), setting("chr", "\u0302"))
    if tag == "bar" and setting("pos") == "top":
        return formulas.accented(part("e"), "¯")
    if tag == "phant" and setting("show") in _OFF:
        return ""
    if tag == "func":
        return GAP + part("fName") + GAP + part("e")
    if tag == "d":
        inside = setting("sepChr", "|")[:1].join(map(equation_text, element.findall("e")))
        return setting("begChr", "(") + inside + setting("endChr", ")")
    if tag in ("m", "eqArr", "oMathPara"):
        return formulas.rows(map(equation_text, element))
    joint = " " if tag == "mr" else ""
    return joint.join(map(equation_text, element))
