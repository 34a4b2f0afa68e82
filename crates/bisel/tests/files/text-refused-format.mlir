// flags: -run-pass=none
module attributes {bisel.format = 2} {
}
