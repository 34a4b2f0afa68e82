// The benchmark's work for Lua: calls, tables, sorting, strings and floats.
#include "lauxlib.h"
#include "lualib.h"

static const char script[] =
    "local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end\n"
    "local items, seed, words, area = {}, 1, {}, 0\n"
    "for i = 1, 100000 do seed = seed * 48271 % 2147483647; items[i] = seed end\n"
    "table.sort(items)\n"
    "for i = 1, 60000 do words[#words + 1] = ('%x'):format(items[i]):reverse() end\n"
    "for i = 1, 2000000 do area = area + math.sqrt(1 - (i / 2e6) ^ 2) end\n"
    "print(fib(30), items[500], select(2, table.concat(words):gsub('a%d', '')), area / 5e5)\n";

int main(void) {
  lua_State *lua = luaL_newstate();
  luaL_openlibs(lua);
  return luaL_dostring(lua, script);
}
