// Templates, lambdas and virtual calls, most of which the compiler inlines. Usage: callers ROUNDS
#include <algorithm>
#include <cstdio>
#include <map>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

namespace shop
{
struct Job {
	virtual ~Job() = default;
	virtual size_t run() = 0;
};

struct Sorting : Job {
	size_t run() override
	{
		std::vector<std::string> words;

		for (int i = 0; i < 3000; i++)
			words.push_back(std::to_string(i * 7919 % 5003) + " is one of many words");
		std::sort(words.begin(), words.end(), [](auto &a, auto &b) { return a > b; });
		return words[0].size();
	}
};

struct Counting : Job {
	size_t run() override
	{
		std::map<std::string, int> counts;

		for (int i = 0; i < 1000; i++) {
			std::ostringstream text;

			text << i % 97 * 0.25;
			counts[text.str()]++;
		}
		return counts.size();
	}
};

__attribute__((noipa)) void repeat(Job &&job, int rounds)
{
	size_t sum = 0;

	while (rounds--)
		sum += job.run();
	std::printf("%zu\n", sum);
}
} // namespace shop

int main(int argc, char **argv)
{
	int rounds = argc > 1 ? std::stoi(argv[1]) : 1;
	std::thread([=] { shop::repeat(shop::Counting(), rounds); }).join();
	shop::repeat(shop::Sorting(), rounds);
}
