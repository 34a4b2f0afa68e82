unsigned share(unsigned parts);

int main(void) { return share(2) != 42; }
