import Shelf.Sums
import Shelf.Sorting
import Shelf.Tree
