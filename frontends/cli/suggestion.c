/* Finding the name that a mistyped word was meant to be. */
#include "cli/suggestion.h"
#include "cli/array.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = 32 };

/* The fewest letters to insert, delete, replace, or swap with a neighbour. */
static int edit_distance(const char *a, int m, const char *b, int n)
{
    int cost[LONGEST + 1][LONGEST + 1] = {{0}};
    for (int i = 0; i <= m; i++)
        for (int j = 0; j <= n; j++) {
            int64_t least = i + j;
            if (i > 0 && j > 0)
                least =
                    smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1,
                            cost[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                least = smaller(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = (int)least;
        }
    return cost[m][n];
}

void suggestion_offer(suggestion *nearest, const char *name)
{
    const int m = (int)strnlen(nearest->word, LONGEST), n = (int)strnlen(name, LONGEST);
    const int edits = edit_distance(nearest->word, m, name, n);
    const bool shares_start =
        smaller(m, n) >= 3 && strncmp(nearest->word, name, smaller(m, n)) == 0;
    const bool is_near = 3 * edits <= larger(m, n) || shares_start;
    if (is_near && (!nearest->name || edits < nearest->edits))
        *nearest = (suggestion){nearest->word, name, edits};
}

phrase suggestion_phrase(const suggestion *nearest, const char *prefix)
{
    return nearest->name ? phrase_of(" (did you mean %s%s?)", prefix, nearest->name) : (phrase){""};
}
