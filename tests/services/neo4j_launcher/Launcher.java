import java.nio.file.Path;
import java.util.Map;
import org.neo4j.dbms.api.DatabaseManagementServiceBuilder;

/** Runs Neo4j Community from a home folder that holds neo4j.conf. Arguments: home, password. */
public final class Launcher {
    public static void main(String[] arguments) throws Exception {
        var home = Path.of(arguments[0]);
        var engine = new DatabaseManagementServiceBuilder(home)
                .loadPropertiesFromFile(home.resolve("neo4j.conf"))
                .build();
        // Replacing, unlike altering, also succeeds on a restart with the same password.
        engine.database("system").executeTransactionally(
                "CREATE OR REPLACE USER neo4j SET PASSWORD $password CHANGE NOT REQUIRED",
                Map.of("password", arguments[1]));
        Runtime.getRuntime().addShutdownHook(new Thread(engine::shutdown));
        // Standard input closes when the owner dies, so a killed test run leaves no server behind.
        System.in.readAllBytes();
        System.exit(0);
    }
}
