/* usage: function_at ELF_FILE. Reads file offsets, and prints the start and name of each one's
 * function. */
#include "code/provider.h"

int main(int argc, char **argv)
{
	struct hs_elf_file *file = argc == 2 ? hs_elf_file_open(argv[1]) : NULL;
	const struct hs_file_search nowhere = {};
	char line[64];

	if (!file)
		return 2;
	struct hs_provider *provider = hs_elf_provider_new(file, argv[1], &nowhere);

	while (fgets(line, sizeof(line), stdin)) {
		struct hs_function *function = provider->load(provider, strtoull(line, NULL, 16));

		if (function)
			printf("0x%" PRIx64 " %s\n", function->start, function->name ?: "");
		hs_function_free(function);
	}
	provider->close(provider);
	return 0;
}
