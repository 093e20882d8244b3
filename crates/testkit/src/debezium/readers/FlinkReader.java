import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;

/** Prints the changelog of the table `changes`, which its one argument creates. */
public final class FlinkReader {
    private FlinkReader() {}

    public static void main(String[] words) {
        Configuration settings = new Configuration();
        for (String name : new String[] {
            "rest.address", "rest.bind-address", "jobmanager.rpc.address", "jobmanager.bind-host",
            "taskmanager.host", "taskmanager.bind-host"
        }) {
            settings.setString(name, "127.0.0.1");
        }
        settings.setString("parallelism.default", "1");
        var tables = TableEnvironment.create(EnvironmentSettings.newInstance().withConfiguration(settings).build());
        tables.executeSql(words[0]);
        tables.executeSql("SELECT * FROM changes").collect().forEachRemaining(System.out::println);
        System.exit(0);
    }
}
