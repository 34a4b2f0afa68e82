// The benchmark's work for SQLite: inserts, an index, a join and grouping, all in memory.
#include <stdio.h>

#include "sqlite3.h"

static const char script[] =
    "create table t(id integer primary key, k, name);"
    "with recursive n(i) as (values(1) union all select i + 1 from n where i < 120000)"
    "  insert into t select i, i * 48271 % 10007, printf('row %x', i * i) from n;"
    "create index by_k on t(k);"
    "select count(*), sum(a.id - b.id) from t a join t b on a.k = b.id where a.name like '%1%';"
    "select k % 7, count(*), max(name), avg(length(name)) from t group by 1 order by 2, 1;";

static int print(void *unused, int count, char **values, char **names) {
  for (int i = 0; i < count; i++) printf("%s%c", values[i], i + 1 < count ? ' ' : '\n');
  return 0;
}

int main(void) {
  sqlite3 *database;
  return sqlite3_open(":memory:", &database) || sqlite3_exec(database, script, print, 0, 0);
}
