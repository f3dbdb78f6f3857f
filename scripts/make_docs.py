"""Write what is generated in docs/: the node and API references, the gallery, the chart and the pictures.

Usage: python scripts/make_docs.py [--text]    (--text keeps the pictures as they are)
"""

import sys

from manual import DOCS, api_pages, chart, gallery, node_pages, tutorial

WRITERS = (node_pages, api_pages, gallery, chart)

if __name__ == "__main__":
    for writer in WRITERS:
        for name, text in writer.pages().items():
            (DOCS / name).parent.mkdir(exist_ok=True)
            (DOCS / name).write_text(text, encoding="utf-8")
    if "--text" not in sys.argv:
        gallery.draw_pictures()
        tutorial.draw_pictures()
        node_pages.draw_pictures()
