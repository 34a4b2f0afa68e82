#define NAME "world"
const char *greeting(void);
