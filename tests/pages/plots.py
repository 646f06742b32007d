"""Finding and handling plots in the browser."""

LINE, BAND, SHADE = "path.js-line", "path.js-fill", ".shapelayer path"


def drawn(within, part):
    """The first such part of the first plot, which is drawn once it is in view."""
    plot = within.locator("[data-plot]").first
    plot.scroll_into_view_if_needed()
    plot.locator(part).first.wait_for(state="attached")
    return plot.locator(part).first


def select(browser, left, right):
    """Drags over the first plot, between these shares of its width."""
    box = drawn(browser, ".nsewdrag").bounding_box()
    browser.mouse.move(box["x"] + left * box["width"], box["y"] + 30)
    browser.mouse.down()
    browser.mouse.move(box["x"] + right * box["width"], box["y"] + 30, steps=5)
    browser.mouse.up()
    browser.wait_for_url("**#*zoom=*")


def overflows(browser):
    return browser.evaluate("document.documentElement.scrollWidth > innerWidth")
