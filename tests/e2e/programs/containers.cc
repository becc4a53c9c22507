// Work in templates and lambdas, within a namespace.
#include <algorithm>
#include <map>
#include <vector>

namespace shop
{
struct basket {
    std::vector<unsigned> prices;
    std::map<unsigned, unsigned> counts;

    __attribute__((noinline)) void fill(unsigned seed)
    {
        prices.resize(2000);
        std::generate(prices.begin(), prices.end(), [&] { return seed = seed * 1664525 + 1; });
        std::sort(prices.begin(), prices.end());
        for (unsigned price : prices)
            counts[price % 512]++;
    }
};
}

int main()
{
    shop::basket basket;

    for (unsigned i = 0; i < 1500; i++)
        basket.fill(i);
    return basket.counts.empty();
}
