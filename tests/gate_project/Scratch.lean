import Lib
#check double
