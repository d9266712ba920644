#pragma once

/* Deletes @path with all that it holds, whatever the modes. Follows no link and enters no mount. */
void hs_remove_tree(const char *path);
