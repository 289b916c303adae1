"""One trainer for every learned method. A method brings a `Recipe`."""
