"""Checks that the tests of all pages share."""

# Each element that shows text of its own: that text, whether it fits, and its contrast with the
# nearest opaque background, as WCAG defines it. Discs and drawings are left out.
_TEXTS = """() => {
  const parts = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (c) => c <= 10 ? c / 3294 : ((c / 255 + 0.055) / 1.055) ** 2.4;
  const light = (colour) => {
    const [r, g, b] = parts(colour).map(linear);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (each) => {
    const colour = getComputedStyle(each).backgroundColor;
    return parts(colour).length === 3 ? colour : behind(each.parentElement);
  };
  const hasText = (each) => [...each.childNodes].some((it) => it.nodeType === 3 && it.data.trim());
  return [...document.querySelectorAll("body *:not(svg *, .disc, option)")]
    .filter((each) => hasText(each) && each.checkVisibility())
    .map((each) => {
      const ink = light(getComputedStyle(each).color), paper = light(behind(each));
      const scrolls = each.closest(".table");
      const fits = (scrolls || each.getBoundingClientRect().right <= innerWidth)
        && each.scrollWidth <= each.clientWidth + 1;
      return [each.textContent, fits, Math.max(ink / paper, paper / ink), paper];
    });
}"""


def check_readable(page, width):
    """Nothing is cut off at this width, and all text stands out, in light and in dark mode."""
    page.set_viewport_size({"width": width, "height": 800})
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        texts = page.evaluate(_TEXTS)
        assert [text for text, fits, contrast, _ in texts if not fits or contrast < 3.5] == []
        assert (texts[0][-1] < 0.2) == (scheme == "dark")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
