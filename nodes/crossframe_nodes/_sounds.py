"""What the nodes that take sound check."""

from crossframe import NodeContext

NO_SOUND = (
    "Link a `read` node of a file that has sound, or a node that follows one. `fps:` on a `read` leaves it behind."
)


def refuse_picture_keys(ctx: NodeContext) -> None:
    for key in ("size", "format", "colorspace"):
        if getattr(ctx, key):
            raise ctx.error(f"`{key}` does not apply to sound", key, fix="Remove it.")
